import { ChevronRight } from "lucide-react";
import { Link, useSearchParams } from "wouter";
import type { JobRecord } from "../api/types";
import { capitalised, count } from "../text/format";
import { Ago } from "../ui/Ago";
import { Badge } from "../ui/Badge";
import { DeadJobActions } from "./DeadJobActions";
import { JobFacts } from "./JobFacts";
import { JOB_LOOKS } from "./jobLooks";
import { ownerOf } from "./jobNames";

function NextAttempt({ id }: { id: string }) {
  const [search] = useSearchParams();
  const withJob = new URLSearchParams({ ...Object.fromEntries(search), job: id });
  return (
    <Link href={`/queues?${withJob.toString()}`} replace state={history.state as unknown}>
      See the new attempt
    </Link>
  );
}

export function JobRow({ job, open }: { job: JobRecord; open?: boolean }) {
  const { tone, meaning } = JOB_LOOKS[job.state];
  const retriedInPlace = job.state !== "retried" && job.retried_at;
  return (
    <li>
      <details className="job" open={open}>
        <summary className="list-row">
          <ChevronRight className="chevron" />
          <span className={`swatch queue-${job.queue}`} />
          <span className="grow job-name">
            <code className="truncate">{job.kind}</code>
            <span className="muted small truncate">{ownerOf(job)}</span>
          </span>
          <span className="muted small job-age">
            <span>{count(job.attempts, "attempt")}</span>
            <Ago time={job.finished_at ?? job.created_at} />
          </span>
          <span className="job-badges">
            {retriedInPlace && <Badge label="Retried" />}
            <Badge tone={tone} label={capitalised(job.state)} />
          </span>
        </summary>
        <div className="stack">
          <JobFacts job={job} />
          {job.errors.map(({ attempt, at, error }, index) => (
            <blockquote key={index}>
              <p className="muted small">
                Attempt {attempt} · <Ago time={at} />
              </p>
              <p className="verbatim">{error}</p>
            </blockquote>
          ))}
          {retriedInPlace && (
            <p className="muted">
              Retried <Ago time={retriedInPlace} />. Its new attempts are counted here.
            </p>
          )}
          {meaning && (
            <p className="muted">
              {meaning} {job.next_attempt && <NextAttempt id={job.next_attempt} />}
            </p>
          )}
          {job.state === "dead" && <DeadJobActions job={job} />}
        </div>
      </details>
    </li>
  );
}
