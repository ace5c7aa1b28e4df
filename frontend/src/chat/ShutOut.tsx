import { MessageSquareOff } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { NoAccess } from "../account/NoAccess";
import type { ApiError } from "../api/client";
import { DeleteConversation } from "../conversations/DeleteConversation";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { Page } from "../ui/Page";

/** The page of a conversation that the user may not see, or no longer. */
export function ShutOut({ id, refusal, retry }: { id: string; refusal: ApiError; retry: () => unknown }) {
  const [deleting, setDeleting] = useState(false);
  if (refusal.status === 404) {
    return (
      <Page title="Not found">
        <Empty icon={MessageSquareOff} title="There is no such conversation">
          It was deleted, it is not shared with you, or you may not read its repository.{" "}
          <Link href="/">Start a new one</Link>.
        </Empty>
      </Page>
    );
  }
  return (
    <Page title="Conversation">
      <NoAccess refusal={refusal} retry={retry}>
        <Button variant="quiet" onClick={() => setDeleting(true)}>
          Delete conversation
        </Button>
      </NoAccess>
      {deleting && <DeleteConversation id={id} onClose={() => setDeleting(false)} />}
    </Page>
  );
}
