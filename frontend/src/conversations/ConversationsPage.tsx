import { SquarePen } from "lucide-react";
import { Link, Redirect } from "wouter";
import { useWide } from "../app/useWide";
import { PageHeader } from "../ui/Page";
import { ConversationList } from "./ConversationList";

/** The list as a page, for screens without the sidebar. */
export function ConversationsPage() {
  if (useWide()) return <Redirect to="/" replace />;
  return (
    <>
      <PageHeader
        title="Conversations"
        actions={
          <Link href="/" className="button primary" aria-label="New conversation">
            <SquarePen />
            New
          </Link>
        }
      />
      <ConversationList />
    </>
  );
}
