import { Plus } from "lucide-react";
import { useState } from "react";
import type { WantedToken } from "../api/types";
import { Button } from "../ui/Button";
import { ErrorNote } from "../ui/Note";
import { Segmented } from "../ui/Segmented";
import { ShownOnce } from "../ui/ShownOnce";
import { useDraft } from "../ui/useDraft";
import { useNewToken } from "./tokensQuery";

type Kind = WantedToken["kind"];

const KINDS: { value: Kind; label: string }[] = [
  { value: "mcp", label: "MCP only" },
  { value: "api", label: "Full access" },
];

const REACH: Record<Kind, string> = {
  mcp: "It opens only the MCP tools, so an agent that holds it cannot approve or merge.",
  api: "It can do all that you can, approving and merging too. Give it to no agent.",
};

export function NewToken() {
  const [name, setName] = useDraft("token-name");
  const [kind, setKind] = useState<Kind>("mcp");
  const make = useNewToken();
  return (
    <form
      className="card padded stack tight"
      aria-label="Make a token"
      onSubmit={(event) => {
        event.preventDefault();
        make.mutate({ name: name.trim(), kind }, { onSuccess: () => setName("") });
      }}
    >
      <div className="row wrap add-row">
        <input
          aria-label="Name of the token"
          placeholder="What it is for"
          required
          value={name}
          onChange={(event) => setName(event.target.value)}
        />
        <Segmented label="Kind of token" value={kind} options={KINDS} onChange={setKind} />
        <Button type="submit" icon={Plus} busy={make.isPending}>
          Make token
        </Button>
      </div>
      <p className="muted small">{REACH[kind]}</p>
      <ErrorNote error={make.error} />
      {make.data && (
        <ShownOnce label="New token" secret={make.data.token}>
          This is the token “{make.data.name}”.
        </ShownOnce>
      )}
    </form>
  );
}
