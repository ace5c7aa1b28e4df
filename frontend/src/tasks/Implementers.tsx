import { useAgents } from "../agents/agentsQuery";
import { BUILTIN, kindAndModel } from "../agents/describe";
import type { Run, Task } from "../api/types";
import { Section } from "../ui/Page";
import { isFinished } from "./standing";

/** Who did a run. One that began without a record of it is from a release that had a single agent. */
export function implementerOf({ implementer, started_at }: Run): { name: string; detail?: string } | undefined {
  if (implementer) return { name: implementer.agent, detail: kindAndModel(implementer) };
  return started_at ? { name: BUILTIN } : undefined;
}

/** Everyone who has had a run of the task, and whoever is to have the next. */
export function Implementers({ task, runs }: { task: Task; runs: Run[] }) {
  const next = useAgents().find(({ name }) => name === task.agent);
  const rows = new Map<string, { name: string; detail?: string; numbers: number[] }>();
  for (const run of runs) {
    const who = implementerOf(run);
    if (!who) continue;
    const key = `${who.name} ${who.detail ?? ""}`;
    rows.set(key, { ...who, numbers: [...(rows.get(key)?.numbers ?? []), run.number] });
  }
  const hasRun = [...rows.values()].some(({ name }) => name === task.agent);
  if (!hasRun && !isFinished(task)) {
    rows.set("next", { name: task.agent, detail: next && kindAndModel(next), numbers: [] });
  }

  if (rows.size === 0) return null;
  return (
    <Section title="Implementer">
      <ul className="stack tight small">
        {[...rows].map(([key, { name, detail, numbers }]) => (
          <li key={key}>
            <b>{name}</b> <span className="muted">· {runsLabel(numbers)}</span>
            {detail && <p className="muted">{detail}</p>}
          </li>
        ))}
      </ul>
    </Section>
  );
}

function runsLabel(numbers: number[]): string {
  if (numbers.length === 0) return "next run";
  return `${numbers.length === 1 ? "run" : "runs"} ${numbers.join(", ")}`;
}
