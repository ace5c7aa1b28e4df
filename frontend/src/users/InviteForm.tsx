import { useMutation } from "@tanstack/react-query";
import { UserPlus } from "lucide-react";
import { useState } from "react";
import { refresh } from "../api/cache";
import { body, http } from "../api/client";
import type { Role } from "../api/types";
import { Button } from "../ui/Button";
import { NameInput } from "../ui/NameInput";
import { ErrorNote } from "../ui/Note";
import { Segmented } from "../ui/Segmented";
import { useDraft } from "../ui/useDraft";
import { InvitationLink } from "./InvitationLink";
import { ROLES } from "./roles";

export function InviteForm() {
  const [name, setName] = useDraft("invite");
  const [role, setRole] = useState<Role>("member");
  const invite = useMutation({
    mutationFn: () => body(http.POST("/api/v1/admin/users", { body: { name: name.trim(), role } })),
    onSuccess: () => {
      setName("");
      return refresh("admin");
    },
    gcTime: 0,
  });
  return (
    <form
      className="card padded stack tight"
      onSubmit={(event) => {
        event.preventDefault();
        invite.mutate();
      }}
    >
      <div className="row wrap add-row">
        <NameInput
          aria-label="Name of the new user"
          placeholder="Their name"
          required
          value={name}
          onChange={setName}
        />
        <Segmented label="Role" value={role} options={ROLES} onChange={setRole} />
        <Button type="submit" variant="primary" icon={UserPlus} busy={invite.isPending}>
          Invite
        </Button>
      </div>
      <ErrorNote error={invite.error} />
      {invite.data && <InvitationLink invitation={invite.data} />}
    </form>
  );
}
