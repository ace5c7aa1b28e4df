import { lazy, useState, type ReactNode } from "react";
import type { Evidence, Plan, PlanDiff } from "../api/types";
import { CodeBlock } from "../text/CodeBlock";
import { Markdown } from "../text/Markdown";
import { Deferred } from "../ui/Deferred";
import { Subject } from "../ui/Subject";
import type { Place } from "./FileViewer";
import { PlanStep } from "./PlanStep";

const FileViewer = lazy(() => import("./FileViewer"));

interface Props {
  plan: Plan;
  sessionId: string;
  revision: number;
  /** How the steps differ from the revision before. */
  changes?: PlanDiff["steps"];
  /** Whether it can still be commented on. */
  live?: boolean;
  /** Whether a later plan is on the page too. */
  past?: boolean;
  /** Shown under the steps. */
  children?: ReactNode;
}

export function PlanBody({ plan, sessionId, revision, changes, live = false, past = false, children }: Props) {
  const [place, setPlace] = useState<Place | null>(null);
  const { risks = [], verify = [] } = plan;
  const quotes = plan.steps.flatMap((step) => step.evidence ?? []);
  const isRepeated = ({ path, line }: Evidence) =>
    past || quotes.filter((quote) => quote.path === path && quote.line === line).length > 1;
  return (
    <div className="plan-body">
      <Markdown text={plan.summary} />
      <ol className="steps" aria-label="Steps">
        {plan.steps.map((step, index) => (
          <PlanStep
            key={index}
            step={step}
            at={{ session_id: sessionId, revision, step: index + 1 }}
            change={changes?.find(({ to }) => to === index + 1)}
            name={past ? `step ${index + 1} of revision ${revision}` : `step ${index + 1}`}
            isRepeated={isRepeated}
            live={live}
            onView={setPlace}
          />
        ))}
      </ol>
      {children}
      {risks.length > 0 && (
        <div>
          <h3>Risks</h3>
          <ul className="risks">
            {risks.map((risk, index) => (
              <li key={index}>
                <Markdown text={risk} />
              </li>
            ))}
          </ul>
        </div>
      )}
      {verify.length > 0 && (
        <div>
          <h3>Verify</h3>
          <Subject value={past ? `revision ${revision}` : undefined}>
            <CodeBlock code={verify.join("\n")} language="sh" />
          </Subject>
        </div>
      )}
      {place && (
        <Deferred>
          <FileViewer sessionId={sessionId} place={place} onClose={() => setPlace(null)} />
        </Deferred>
      )}
    </div>
  );
}
