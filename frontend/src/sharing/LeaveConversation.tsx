import { useLocation } from "wouter";
import { useMe } from "../account/me";
import { refresh } from "../api/cache";
import { Confirm } from "../ui/Confirm";
import { removeMember } from "./members";
import type { Seat } from "./seat";

export function LeaveConversation({ seat: { id, owner }, onClose }: { seat: Seat; onClose: () => void }) {
  const { user } = useMe();
  const [, navigate] = useLocation();
  const leave = async () => {
    await removeMember(id, user.id);
    navigate("/conversations", { replace: true });
    await refresh("conversations", "tasks", "inbox");
  };
  return (
    <Confirm
      title="Leave this conversation?"
      text={`You no longer see it, unless ${owner} shares it again. Your comments and approvals stay.`}
      confirm="Leave"
      action={leave}
      onClose={onClose}
    />
  );
}
