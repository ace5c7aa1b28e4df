import { ChevronRight } from "lucide-react";
import type { Run } from "../api/types";
import { capitalised, count, duration, shortCommit } from "../text/format";
import { Markdown } from "../text/Markdown";
import { Preview } from "../text/Preview";
import { Badge, type Tone } from "../ui/Badge";
import { Section } from "../ui/Page";
import { implementerOf } from "./Implementers";

const KINDS = {
  implement: "Implementation",
  repair: "Repair",
  follow_up: "Follow-up",
  resolve: "Conflict resolution",
  prove: "Proof",
};

const OUTCOMES: Record<NonNullable<Run["outcome"]>, { label: string; tone: Tone }> = {
  delivered: { label: "Pushed", tone: "good" },
  no_change: { label: "Changed nothing", tone: "neutral" },
  question: { label: "Asked a question", tone: "warn" },
  budget: { label: "Out of budget", tone: "warn" },
  undelivered: { label: "Not pushed", tone: "bad" },
  failed: { label: "Failed", tone: "bad" },
  cancelled: { label: "Cancelled", tone: "neutral" },
};

function figures({ started_at, ended_at, rounds, tokens, restarts, commit }: Run): string {
  const took = started_at && ended_at && duration((Date.parse(ended_at) - Date.parse(started_at)) / 1000);
  const parts = [
    took,
    count(rounds, "round"),
    count(tokens, "token"),
    restarts > 0 && `went on after ${count(restarts, "interruption")}`,
    commit && `commit ${shortCommit(commit)}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

function Implementer({ run }: { run: Run }) {
  const who = implementerOf(run);
  if (!who) return null;
  return (
    <p className="muted small">
      By <b>{who.name}</b>
      {who.detail && ` · ${who.detail}`}
    </p>
  );
}

export function RunList({ runs }: { runs: Run[] }) {
  return (
    <Section title="Runs">
      <ol className="card list">
        {runs.map((run) => (
          <li key={run.id} className="list-row">
            <div className="grow stack tight">
              <div>
                <div className="row spread">
                  <b>
                    Run {run.number} · {KINDS[run.kind]}
                  </b>
                  {run.outcome ? (
                    <Badge {...OUTCOMES[run.outcome]} />
                  ) : (
                    <Badge tone="accent" label={capitalised(run.state)} />
                  )}
                </div>
                <Implementer run={run} />
                <p className="muted small">{figures(run)}</p>
              </div>
              {run.reason && (
                <details className="fold">
                  <summary aria-label={`Why it ran: run ${run.number}`}>
                    <ChevronRight className="chevron" />
                    Why it ran
                  </summary>
                  <blockquote className="verbatim">{run.reason}</blockquote>
                </details>
              )}
              {run.summary && <Markdown text={run.summary} />}
              {run.error && (
                <p className="verbatim mark tone-bad">
                  <Preview text={run.error} />
                </p>
              )}
            </div>
          </li>
        ))}
      </ol>
    </Section>
  );
}
