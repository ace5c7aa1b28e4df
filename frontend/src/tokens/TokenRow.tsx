import { Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import { useMe } from "../account/me";
import { leave } from "../account/session";
import { refresh } from "../api/cache";
import { body, byId, http } from "../api/client";
import type { Token } from "../api/types";
import { day } from "../text/format";
import { Ago } from "../ui/Ago";
import { Badge } from "../ui/Badge";
import { IconButton } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { browserName } from "./browserName";
import { RenameToken } from "./RenameToken";

const KINDS: Record<Token["kind"], string | null> = {
  api: "Full access",
  mcp: "MCP only",
  setting: "From the server's settings",
  link: "Sign-in link",
  browser: null,
};

function consequence({ kind, current }: Token): string {
  if (kind !== "browser") return "Whatever uses it stops working, and a browser that signed in with it is signed out.";
  return current
    ? "This is the browser that you are using: you are signed out, and your drafts in it are removed."
    : "That browser is signed out.";
}

export function nameOf({ name, kind, client }: Token): string {
  return name ?? (kind === "browser" ? browserName(client ?? "") : "Unnamed");
}

export function TokenRow({ token }: { token: Token }) {
  const { id, kind, client, current, created_at, used_at, expires_at } = token;
  const { user } = useMe();
  const [dialog, setDialog] = useState<"rename" | "revoke" | null>(null);
  const close = () => setDialog(null);
  const name = nameOf(token);
  const revoke = async () => {
    await body(http.DELETE("/api/v1/me/tokens/{id}", byId(id)));
    if (current) await leave(user.id);
    else await refresh("tokens");
  };
  return (
    <li className="list-row" aria-label={name}>
      <div className="grow">
        <div className="row wrap">
          <b title={client ?? undefined}>{name}</b>
          {KINDS[kind] && <Badge label={KINDS[kind]} />}
          {current && <Badge tone="accent" label="This browser" />}
        </div>
        <p className="muted small">
          {kind === "browser" ? "Signed in" : "Made"} <Ago time={created_at} /> · {used_at ? "used " : "never used"}
          {used_at && <Ago time={used_at} />}
          {expires_at && ` · ends ${day(new Date(expires_at))}`}
        </p>
      </div>
      <div className="row snug">
        <IconButton label="Rename" icon={Pencil} onClick={() => setDialog("rename")} />
        <IconButton label="Revoke" icon={Trash2} onClick={() => setDialog("revoke")} />
      </div>
      {dialog === "rename" && <RenameToken id={id} present={name} onClose={close} />}
      {dialog === "revoke" && (
        <Confirm
          title={`Revoke “${name}”?`}
          text={consequence(token)}
          confirm="Revoke"
          action={revoke}
          onClose={close}
        />
      )}
    </li>
  );
}
