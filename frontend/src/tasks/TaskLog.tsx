import { useQuery } from "@tanstack/react-query";
import { SquareTerminal } from "lucide-react";
import { useEffect } from "react";
import { cache, POLL_MS } from "../api/cache";
import { body, http } from "../api/client";
import type { LogChunk, Run, Task } from "../api/types";
import { terminalText } from "../text/format";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { useFollow } from "../ui/useFollow";
import { isRunning } from "./standing";
import { useProgress } from "./taskQueries";
import { UnlessPruned } from "./UnlessPruned";

const PAGES_AT_ONCE = 50;

/** The chunks that are cached, and those stored since. */
async function extendLog(id: string): Promise<LogChunk[]> {
  let chunks = cache.getQueryData<LogChunk[]>(["log", id]) ?? [];
  for (let pages = 0; pages < PAGES_AT_ONCE; pages++) {
    const params = { path: { id }, query: { after: chunks.at(-1)?.id } };
    const page = await body(http.GET("/api/v1/tasks/{id}/log", { params }));
    chunks = chunks.concat(page.items);
    if (page.next == null) break;
  }
  return chunks;
}

/** A proof writes to the log as a run does, but is not among the runs. */
function heading(runId: string, runs: Run[] | undefined): string {
  if (!runs) return "Run";
  const run = runs.find(({ id }) => id === runId);
  return run ? `Run ${run.number}` : "Proof";
}

function Lines({ task, chunks }: { task: Task; chunks: LogChunk[] }) {
  const { scroller } = useFollow("log");
  const runs = useProgress(task).data?.runs;
  const texts = new Map<string, string>();
  for (const { run_id, text } of chunks) texts.set(run_id, (texts.get(run_id) ?? "") + text);
  return (
    <div className="card run-log" ref={scroller} tabIndex={0} role="log" aria-label="Run log" aria-live="off">
      <div>
        {[...texts].map(([runId, text]) => (
          <div key={runId}>
            <h2>{heading(runId, runs)}</h2>
            <pre>{terminalText(text).replace(/^\n/, "")}</pre>
          </div>
        ))}
      </div>
    </div>
  );
}

export function TaskLog({ task }: { task: Task }) {
  const log = useQuery({
    queryKey: ["log", task.id],
    queryFn: () => extendLog(task.id),
    refetchInterval: isRunning(task) && POLL_MS.live,
  });
  // Polling stops with the run or the proof, whose last lines may have come after the last poll.
  const { refetch } = log;
  useEffect(() => void refetch(), [refetch, task.status, task.proof]);
  return (
    <Loaded query={log}>
      {(chunks) =>
        chunks.length > 0 ? (
          <Lines task={task} chunks={chunks} />
        ) : (
          <UnlessPruned task={task} what="log">
            <Empty icon={SquareTerminal} title="Nothing logged yet">
              Once the task is started, each command and edit of the run appears here.
            </Empty>
          </UnlessPruned>
        )
      }
    </Loaded>
  );
}
