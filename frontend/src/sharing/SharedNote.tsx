import { Eye, UserCheck } from "lucide-react";
import { useSeat } from "./seat";

/** Takes the composer's place in someone else's conversation. */
export function SharedNote() {
  const { owner, role } = useSeat();
  return (
    <p className="note tone-neutral shared-note" role="note" aria-label="Your role">
      {role === "reviewer" ? <UserCheck /> : <Eye />}
      <span className="grow">
        <b>{owner}</b> shares this with you as a {role}.{" "}
        {role === "reviewer" ? "To be heard, comment on a step of the plan." : "You can follow it, and change nothing."}
      </span>
    </p>
  );
}
