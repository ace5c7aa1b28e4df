import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { totalTokens } from "../account/UsageFacts";
import { body, http } from "../api/client";
import type { Usage, UserRecord } from "../api/types";
import { count, dollars } from "../text/format";
import { Ago } from "../ui/Ago";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Facts } from "../ui/Facts";
import { ErrorNote } from "../ui/Note";
import { budget } from "./budget";
import { InvitationLink } from "./InvitationLink";
import { UserDialog } from "./UserDialog";

const PROVIDERS = { forge: "on the forge", oidc: "by OpenID Connect" };

function spent(usage: Usage): string {
  return count(totalTokens(usage), "token") + (usage.cost ? `, ${dollars(usage.cost)}` : "");
}

export function UserRow({ user }: { user: UserRecord }) {
  const { id, name, role, disabled, seen_at, accounts, today, last_30_days, daily_tokens } = user;
  const [changing, setChanging] = useState(false);
  const invite = useMutation({
    mutationFn: () => body(http.POST("/api/v1/admin/users/{user}/invitation", { params: { path: { user: id } } })),
    gcTime: 0,
  });
  return (
    <li className="list-row wrap user-row" aria-label={name}>
      <div className="grow">
        <div className="row wrap">
          <b>{name}</b>
          {role === "admin" && <Badge tone="accent" label="Admin" />}
          {disabled && <Badge tone="bad" label="Disabled" />}
        </div>
        <p className="muted small">
          {seen_at ? "Seen " : "Has not signed in yet"}
          {seen_at && <Ago time={seen_at} />}
          {accounts.map(({ provider, login }) => ` · ${login} ${PROVIDERS[provider]}`)}
        </p>
      </div>
      <Facts of={{ Today: spent(today), "30 days": spent(last_30_days), "Daily budget": budget(daily_tokens) }} />
      <div className="row end">
        {!seen_at && !disabled && (
          <Button busy={invite.isPending} onClick={() => invite.mutate()}>
            New link
          </Button>
        )}
        <Button onClick={() => setChanging(true)}>Change</Button>
      </div>
      <ErrorNote error={invite.error} />
      {invite.data && !seen_at && <InvitationLink invitation={invite.data} />}
      {changing && <UserDialog user={user} onClose={() => setChanging(false)} />}
    </li>
  );
}
