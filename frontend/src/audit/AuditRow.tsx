import { ChevronRight } from "lucide-react";
import type { AuditEntry } from "../api/types";
import { capitalised } from "../text/format";
import { Facts } from "../ui/Facts";
import { actor, deed, plain } from "./wording";

export function AuditRow({ entry }: { entry: AuditEntry }) {
  const { at, action, repo, details } = entry;
  const facts = Object.entries<unknown>({ action, ...details }).map(
    ([name, value]) => [capitalised(name), value != null && <code>{plain(value)}</code>] as const,
  );
  return (
    <li>
      <details className="audit-entry">
        <summary className="list-row top">
          <ChevronRight className="chevron" />
          <span className="grow">
            <b>{actor(entry)}</b> {deed(entry)}
            {repo && <span className="muted"> in {repo}</span>}
          </span>
          <time className="muted small" dateTime={at}>
            {new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" })}
          </time>
        </summary>
        <Facts of={Object.fromEntries(facts)} />
      </details>
    </li>
  );
}
