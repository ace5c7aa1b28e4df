import { useQuery } from "@tanstack/react-query";
import { SquareTerminal } from "lucide-react";
import { memo, useEffect } from "react";
import { cache, POLL_MS } from "../api/cache";
import { body, http } from "../api/client";
import type { Run, Task } from "../api/types";
import { terminalText } from "../text/format";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { useFollow } from "../ui/useFollow";
import { withChunks, type Log } from "./logBlocks";
import { isRunning } from "./standing";
import { useProgress } from "./taskQueries";
import { UnlessPruned } from "./UnlessPruned";

const PAGES_AT_ONCE = 50;

/** What is cached, and the chunks stored since. */
async function extendLog(id: string): Promise<Log> {
  let log = cache.getQueryData<Log>(["log", id]) ?? { runs: [] };
  for (let pages = 0; pages < PAGES_AT_ONCE; pages++) {
    const params = { path: { id }, query: { after: log.after } };
    const page = await body(http.GET("/api/v1/tasks/{id}/log", { params }));
    log = withChunks(log, page.items);
    if (page.next == null) break;
  }
  return log;
}

/** A proof writes to the log as a run does, but is not among the runs. */
function heading(runId: string, runs: Run[] | undefined): string {
  if (!runs) return "Run";
  const run = runs.find(({ id }) => id === runId);
  return run ? `Run ${run.number}` : "Proof";
}

interface BlockProps {
  output: string;
  opensRun: boolean;
  /** Its number in the whole log, by which Back finds it. */
  seq: number;
}

const Block = memo(function Block({ output, opensRun, seq }: BlockProps) {
  const text = opensRun ? terminalText(output).replace(/^\n/, "") : terminalText(output);
  const lines = text.split("\n").length - 1;
  return (
    <span data-seq={seq} style={{ containIntrinsicHeight: `auto ${lines}lh` }}>
      {text}
    </span>
  );
});

function Lines({ task, log }: { task: Task; log: Log }) {
  const { scroller } = useFollow("log");
  const runs = useProgress(task).data?.runs;
  const blocksBefore = (place: number) => log.runs.slice(0, place).reduce((sum, run) => sum + run.blocks.length, 0);
  return (
    <div className="card run-log" ref={scroller} tabIndex={0} role="log" aria-label="Run log" aria-live="off">
      <div>
        {log.runs.map(({ id, blocks }, place) => (
          <div key={id}>
            <h2>{heading(id, runs)}</h2>
            <pre>
              {blocks.map((output, index) => (
                <Block key={index} output={output} opensRun={index === 0} seq={blocksBefore(place) + index} />
              ))}
            </pre>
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
      {(data) =>
        data.runs.length > 0 ? (
          <Lines task={task} log={data} />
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
