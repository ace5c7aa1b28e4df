import { useId } from "react";
import type { MergeMethod } from "../api/types";

const METHODS: Record<MergeMethod, { label: string; effect: string }> = {
  merge: { label: "Merge commit", effect: "Keeps each commit as it is." },
  squash: { label: "Squash", effect: "Adds the whole change as one commit." },
  rebase: { label: "Rebase", effect: "Replays each commit on the base." },
  rebase_merge: { label: "Rebase, then merge", effect: "Replays each, then adds a merge commit." },
  fast_forward: { label: "Fast-forward", effect: "Moves the base up to this commit." },
};

interface Props {
  allowed: MergeMethod[];
  value: MergeMethod | undefined;
  onChange: (method: MergeMethod) => void;
}

export function MergeMethods({ allowed, value, onChange }: Props) {
  const name = useId();
  if (allowed.length === 0) return <p className="muted">It is merged by the repository&apos;s default method.</p>;
  return (
    <div className="card choices" role="radiogroup" aria-label="Method">
      {allowed.map((method) => (
        <label key={method}>
          <input type="radio" name={name} checked={method === value} onChange={() => onChange(method)} />
          <span>
            {METHODS[method].label} <span className="muted small">{METHODS[method].effect}</span>
          </span>
        </label>
      ))}
    </div>
  );
}
