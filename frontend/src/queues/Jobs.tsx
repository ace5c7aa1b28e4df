import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { paged, POLL_MS } from "../api/cache";
import { body, http } from "../api/client";
import type { JobState, Queue } from "../api/types";
import { capitalised } from "../text/format";
import { Filter } from "../ui/Filter";
import { Loaded, ShowMore } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { EachSubject } from "../ui/Subject";
import { useFilters } from "../ui/useFilters";
import { JobDialog } from "./JobDialog";
import { JOB_LOOKS } from "./jobLooks";
import { nameOf } from "./jobNames";
import { JobRow } from "./JobRow";

const STATES = Object.keys(JOB_LOOKS) as JobState[];

const named = <T extends string>(values: T[]) => values.map((value) => ({ value, label: capitalised(value) }));

export function Jobs({ queues }: { queues: Queue[] }) {
  const [search, filterBy] = useFilters();
  const state = STATES.find((name) => name === search.get("state"));
  const queue = queues.find((name) => name === search.get("queue"));
  const shownJob = search.get("job");
  const jobs = useInfiniteQuery({
    queryKey: ["admin", "jobs", state, queue],
    queryFn: ({ pageParam: cursor }) =>
      body(http.GET("/api/v1/admin/jobs", { params: { query: { state, queue, cursor } } })),
    ...paged,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    placeholderData: keepPreviousData,
    refetchInterval: POLL_MS.live,
  });
  return (
    <Section
      title="Jobs"
      actions={
        <div className="row">
          <Filter label="Queue" all="All queues" value={queue} options={named(queues)} onChange={filterBy("queue")} />
          <Filter label="State" all="Any state" value={state} options={named(STATES)} onChange={filterBy("state")} />
        </div>
      }
    >
      <Loaded query={jobs}>
        {(items) =>
          items.length > 0 ? (
            <ul className="card list">
              <EachSubject always items={items} nameOf={nameOf}>
                {(job) => <JobRow job={job} />}
              </EachSubject>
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
      {shownJob && <JobDialog id={shownJob} onClose={() => filterBy("job")(undefined)} />}
    </Section>
  );
}
