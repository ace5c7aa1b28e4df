import { useMutation } from "@tanstack/react-query";
import { X } from "lucide-react";
import { refresh } from "../api/cache";
import type { Member, MemberRole } from "../api/types";
import { capitalised } from "../text/format";
import { IconButton } from "../ui/Button";
import { ErrorNote } from "../ui/Note";
import { MEMBER_ROLES, removeMember, setMember } from "./members";
import type { Seat } from "./seat";

interface Props {
  seat: Seat;
  member: Member;
  onRemoved: () => void;
}

export function MemberRow({ seat, member: { id, name, role, has_access }, onRemoved }: Props) {
  const change = useMutation({ mutationFn: (to: MemberRole) => setMember(seat.id, id, to) });
  const remove = useMutation({
    mutationFn: () => removeMember(seat.id, id),
    onSuccess: () => refresh("conversations").then(onRemoved),
  });
  return (
    <li className="list-row wrap" aria-label={name}>
      <b className="grow">{name}</b>
      {seat.role === "owner" ? (
        <div className="row snug">
          <select
            aria-label={`Role of ${name}`}
            value={change.isPending ? change.variables : role}
            onChange={(event) => change.mutate(event.target.value as MemberRole)}
          >
            {MEMBER_ROLES.map(({ value, label }) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
          <IconButton label={`Remove ${name}`} icon={X} busy={remove.isPending} onClick={() => remove.mutate()} />
        </div>
      ) : (
        <span className="muted">{capitalised(role)}</span>
      )}
      {!has_access && (
        <p className="whole-line mark tone-warn small">
          Sees nothing of it: the forge does not let them in, or they have linked no account there.
        </p>
      )}
      <ErrorNote error={change.error ?? remove.error} />
    </li>
  );
}
