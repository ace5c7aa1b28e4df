import { useMutation } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useState } from "react";
import type { TargetKind } from "../api/types";
import { Button } from "../ui/Button";
import { ErrorNote } from "../ui/Note";
import { Segmented } from "../ui/Segmented";
import { KINDS } from "./kinds";
import { changeTargets, type Address } from "./targetsQuery";

const OPTIONS = Object.entries(KINDS).map(([value, { label }]) => ({ value: value as TargetKind, label }));

export function AddTarget() {
  const [kind, setKind] = useState<TargetKind>("ntfy");
  const [url, setUrl] = useState("");
  const add = useMutation({
    mutationFn: (added: Address) =>
      changeTargets((present) => {
        const isThere = present.some((target) => target.kind === added.kind && target.url === added.url);
        if (isThere) throw new Error("You have this target already.");
        return [...present, added];
      }),
    onSuccess: () => setUrl(""),
  });
  return (
    <form
      className="stack tight padded"
      aria-label="Add a target"
      onSubmit={(event) => {
        event.preventDefault();
        add.mutate({ kind, url: url.trim() });
      }}
    >
      <Segmented label="Kind of target" value={kind} options={OPTIONS} onChange={setKind} />
      <div className="row">
        <input
          className="grow"
          aria-label="URL"
          inputMode="url"
          autoCapitalize="off"
          autoCorrect="off"
          spellCheck={false}
          placeholder={KINDS[kind].example}
          value={url}
          onChange={(event) => setUrl(event.target.value)}
        />
        <Button type="submit" icon={Plus} disabled={!url.trim()} busy={add.isPending}>
          Add
        </Button>
      </div>
      <ErrorNote error={add.error} />
      <p className="muted small">{KINDS[kind].help}</p>
    </form>
  );
}
