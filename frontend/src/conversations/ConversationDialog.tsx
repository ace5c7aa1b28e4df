import { useLocation } from "wouter";
import { refresh } from "../api/cache";
import { body, byId, http } from "../api/client";
import type { Conversation } from "../api/types";
import { Confirm } from "../ui/Confirm";
import { RenameDialog } from "./RenameDialog";
import { UsageDialog } from "./UsageDialog";

export type DialogKind = "rename" | "usage" | "delete";

interface Props {
  kind: DialogKind;
  conversation: Conversation;
  onClose: () => void;
}

export default function ConversationDialog({ kind, conversation, onClose }: Props) {
  const [, navigate] = useLocation();
  const remove = async () => {
    await body(http.DELETE("/api/v1/conversations/{id}", byId(conversation.id)));
    navigate("/conversations", { replace: true });
    await refresh("conversations", "tasks", "inbox");
  };
  switch (kind) {
    case "rename":
      return <RenameDialog conversation={conversation} onClose={onClose} />;
    case "usage":
      return <UsageDialog id={conversation.id} onClose={onClose} />;
    case "delete":
      return (
        <Confirm
          title="Delete this conversation?"
          text="Its messages, plans and finished tasks are deleted for good. Issues and pull requests stay on the forge."
          confirm="Delete"
          action={remove}
          onClose={onClose}
        />
      );
  }
}
