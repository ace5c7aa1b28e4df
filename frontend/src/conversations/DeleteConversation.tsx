import { useLocation } from "wouter";
import { refresh } from "../api/cache";
import { body, byId, http } from "../api/client";
import { Confirm } from "../ui/Confirm";

export function DeleteConversation({ id, onClose }: { id: string; onClose: () => void }) {
  const [, navigate] = useLocation();
  const remove = async () => {
    await body(http.DELETE("/api/v1/conversations/{id}", byId(id)));
    navigate("/conversations", { replace: true });
    await refresh("conversations", "tasks", "inbox");
  };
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
