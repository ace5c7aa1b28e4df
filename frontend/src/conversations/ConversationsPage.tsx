import { SquarePen } from "lucide-react";
import { useRef } from "react";
import { Link, Redirect } from "wouter";
import { useWide } from "../app/useWide";
import { PageHeader } from "../ui/Page";
import { useFilters } from "../ui/useFilters";
import { useKeptScroll } from "../ui/useKeptScroll";
import { ConversationList } from "./ConversationList";

/** The list as a page, for screens without the sidebar. */
export function ConversationsPage() {
  const [search, filterBy] = useFilters();
  const scroller = useRef<HTMLDivElement>(null);
  useKeptScroll("list", scroller);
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
      <ConversationList text={search.get("q") ?? ""} onChange={filterBy("q")} scroller={scroller} />
    </>
  );
}
