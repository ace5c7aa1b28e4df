import type { Conversation } from "../api/types";
import { LeaveConversation } from "../sharing/LeaveConversation";
import { DeleteConversation } from "./DeleteConversation";
import { RenameDialog } from "./RenameDialog";
import { UsageDialog } from "./UsageDialog";

export type DialogKind = "rename" | "usage" | "delete" | "leave";

interface Props {
  kind: DialogKind;
  conversation: Conversation;
  onClose: () => void;
}

export default function ConversationDialog({ kind, conversation, onClose }: Props) {
  switch (kind) {
    case "rename":
      return <RenameDialog conversation={conversation} onClose={onClose} />;
    case "usage":
      return <UsageDialog id={conversation.id} onClose={onClose} />;
    case "delete":
      return <DeleteConversation id={conversation.id} onClose={onClose} />;
    case "leave":
      return <LeaveConversation seat={conversation} onClose={onClose} />;
  }
}
