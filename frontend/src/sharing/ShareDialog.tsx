import { useRef } from "react";
import { Loaded } from "../ui/Loaded";
import { Modal } from "../ui/Modal";
import { AddMember } from "./AddMember";
import { MemberRow } from "./MemberRow";
import { useMembers } from "./members";
import type { Seat } from "./seat";

export default function ShareDialog({ seat, onClose }: { seat: Seat; onClose: () => void }) {
  const members = useMembers(seat.id);
  const field = useRef<HTMLInputElement>(null);
  const isOwner = seat.role === "owner";
  return (
    <Modal
      title={isOwner ? "Share this conversation" : "Who sees this conversation"}
      holdsInput={isOwner}
      onClose={onClose}
    >
      <div className="stack padded">
        {isOwner && <AddMember conversationId={seat.id} members={members.data ?? []} field={field} />}
        <Loaded query={members}>
          {(items) => (
            <ul className="card list" aria-label="Members">
              <li className="list-row">
                <b className="grow">{seat.owner}</b>
                <span className="muted">Owner</span>
              </li>
              {items.map((member) => (
                <MemberRow key={member.id} seat={seat} member={member} onRemoved={() => field.current?.focus()} />
              ))}
            </ul>
          )}
        </Loaded>
      </div>
    </Modal>
  );
}
