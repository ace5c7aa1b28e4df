import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useState, type RefObject } from "react";
import { useMe } from "../account/me";
import { body, http } from "../api/client";
import type { Member, MemberRole } from "../api/types";
import { Button } from "../ui/Button";
import { NameInput } from "../ui/NameInput";
import { ErrorNote } from "../ui/Note";
import { Segmented } from "../ui/Segmented";
import { useSettled } from "../ui/useSettled";
import { MEMBER_ROLES, setMember } from "./members";

const SHOWN = 6;

const RIGHTS: Record<MemberRole, string> = {
  reviewer:
    "A reviewer sees the whole conversation, comments on steps and approves. A waiting plan goes to their inbox.",
  viewer: "A viewer sees the whole conversation and its tasks, and changes nothing.",
};

function useColleagues(q: string) {
  return useQuery({
    queryKey: ["colleagues", q],
    queryFn: async () => (await body(http.GET("/api/v1/users", { params: { query: { q } } }))).items,
    placeholderData: keepPreviousData,
  });
}

interface Props {
  conversationId: string;
  members: Member[];
  field: RefObject<HTMLInputElement | null>;
}

export function AddMember({ conversationId, members, field }: Props) {
  const { user } = useMe();
  const [text, setText] = useState("");
  const [role, setRole] = useState<MemberRole>("reviewer");
  const found = useColleagues(useSettled(text.trim()));
  const add = useMutation({
    mutationFn: (who: string) => setMember(conversationId, who, role),
    onSuccess: () => {
      setText("");
      field.current?.focus();
    },
  });
  const others = found.data?.filter(({ id }) => id !== user.id && !members.some((member) => member.id === id));

  return (
    <form
      className="stack tight"
      onSubmit={(event) => {
        event.preventDefault();
        if (text.trim() && !add.isPending) add.mutate(text.trim());
      }}
    >
      <div className="row">
        <NameInput
          ref={field}
          className="grow"
          aria-label="Find a user"
          placeholder="Find a user"
          value={text}
          onChange={setText}
        />
        <Segmented label="Role" value={role} options={MEMBER_ROLES} onChange={setRole} />
      </div>
      <p className="muted small">{RIGHTS[role]}</p>
      <ErrorNote error={add.error ?? found.error} />
      <div className="row wrap" role="group" aria-label="Users to add">
        {others?.slice(0, SHOWN).map(({ id, name, forge_login }) => (
          <Button
            key={id}
            icon={Plus}
            aria-label={`Add ${name}`}
            busy={add.isPending && add.variables === id}
            onClick={() => add.mutate(id)}
          >
            {name}
            {forge_login && forge_login !== name && <span className="muted">@{forge_login}</span>}
          </Button>
        ))}
        {others && others.length > SHOWN && <span className="muted small">Type to find others.</span>}
        {others?.length === 0 && (
          <p className="muted small">
            {text.trim() ? "Nobody else has such a name." : "There is nobody else."} An admin can invite people.
          </p>
        )}
      </div>
    </form>
  );
}
