import { refresh } from "../api/cache";
import { body, byId, http } from "../api/client";
import type { Conversation } from "../api/types";
import { RenameModal } from "../ui/RenameModal";

export function RenameDialog({ conversation, onClose }: { conversation: Conversation; onClose: () => void }) {
  const save = async (title: string) => {
    await body(http.PATCH("/api/v1/conversations/{id}", { ...byId(conversation.id), body: { title } }));
    await refresh("conversations");
  };
  return (
    <RenameModal
      title="Rename the conversation"
      label="Title"
      present={conversation.title ?? ""}
      save={save}
      onClose={onClose}
    />
  );
}
