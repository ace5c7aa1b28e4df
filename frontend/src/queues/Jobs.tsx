import { keepPreviousData, useInfiniteQuery, useMutation } from "@tanstack/react-query";
import { ChevronRight, RotateCw, Trash2 } from "lucide-react";
import { useState } from "react";
import { paged, POLL_MS, refresh } from "../api/cache";
import { body, byId, http } from "../api/client";
import type { JobRecord, JobState, Queue } from "../api/types";
import { capitalised, count } from "../text/format";
import { Ago } from "../ui/Ago";
import { Badge, type Tone } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Facts } from "../ui/Facts";
import { Filter } from "../ui/Filter";
import { Loaded, ShowMore } from "../ui/Loaded";
import { ErrorNote } from "../ui/Note";
import { Section } from "../ui/Page";

const TONES: Record<JobState, Tone> = {
  queued: "neutral",
  running: "accent",
  done: "good",
  dead: "bad",
  discarded: "neutral",
};

const named = <T extends string>(values: T[]) => values.map((value) => ({ value, label: capitalised(value) }));

function Job({ job }: { job: JobRecord }) {
  const settle = useMutation({
    mutationFn: (action: "retry" | "discard") => body(http.POST(`/api/v1/admin/jobs/{id}/${action}`, byId(job.id))),
    onSuccess: () => refresh("admin"),
  });
  return (
    <li>
      <details className="job">
        <summary className="list-row">
          <ChevronRight className="chevron" />
          <span className={`swatch queue-${job.queue}`} />
          <code className="grow truncate">{job.kind}</code>
          <span className="muted small">
            <span className="wide-only">{count(job.attempts, "attempt")} · </span>
            <Ago time={job.finished_at ?? job.created_at} />
          </span>
          <Badge tone={TONES[job.state]} label={capitalised(job.state)} />
        </summary>
        <div className="stack">
          <Facts
            of={{
              Queue: job.queue,
              Attempts: job.attempts,
              Due: job.state === "queued" && new Date(job.run_at).toLocaleString(),
              Subject: <code>{job.subject}</code>,
              Trace: <code>{job.trace_id}</code>,
            }}
          />
          {job.errors.map(({ attempt, at, error }, index) => (
            <blockquote key={index}>
              <p className="muted small">
                Attempt {attempt} · <Ago time={at} />
              </p>
              <p className="verbatim">{error}</p>
            </blockquote>
          ))}
          <ErrorNote error={settle.error} />
          {job.state === "dead" && (
            <div className="row">
              <Button icon={RotateCw} disabled={settle.isPending} onClick={() => settle.mutate("retry")}>
                Retry
              </Button>
              <Button icon={Trash2} disabled={settle.isPending} onClick={() => settle.mutate("discard")}>
                Discard
              </Button>
            </div>
          )}
        </div>
      </details>
    </li>
  );
}

export function Jobs({ queues }: { queues: Queue[] }) {
  const [state, setState] = useState<JobState>();
  const [queue, setQueue] = useState<Queue>();
  const jobs = useInfiniteQuery({
    queryKey: ["admin", "jobs", state, queue],
    queryFn: ({ pageParam: cursor }) =>
      body(http.GET("/api/v1/admin/jobs", { params: { query: { state, queue, cursor } } })),
    ...paged,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    placeholderData: keepPreviousData,
    refetchInterval: POLL_MS.live,
  });
  const states = named(Object.keys(TONES) as JobState[]);
  return (
    <Section
      title="Jobs"
      actions={
        <div className="row">
          <Filter label="Queue" all="All queues" value={queue} options={named(queues)} onChange={setQueue} />
          <Filter label="State" all="Any state" value={state} options={states} onChange={setState} />
        </div>
      }
    >
      <Loaded query={jobs}>
        {(items) =>
          items.length > 0 ? (
            <ul className="card list">
              {items.map((job) => (
                <Job key={job.id} job={job} />
              ))}
            </ul>
          ) : (
            <p className="card padded muted">
              {state || queue
                ? "No job matches these filters."
                : "No jobs yet. Planning on a repository queues the first."}
            </p>
          )
        }
      </Loaded>
      <ShowMore query={jobs} />
    </Section>
  );
}
