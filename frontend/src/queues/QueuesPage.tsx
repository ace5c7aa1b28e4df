import "./queues.css";
import { useMutation, useQuery } from "@tanstack/react-query";
import { Pause, Play } from "lucide-react";
import { POLL_MS, refresh } from "../api/cache";
import { body, http } from "../api/client";
import type { Queue, QueueStatus } from "../api/types";
import { capitalised, duration } from "../text/format";
import { IconButton } from "../ui/Button";
import { Facts } from "../ui/Facts";
import { Loaded } from "../ui/Loaded";
import { ErrorNote, Note } from "../ui/Note";
import { Page } from "../ui/Page";
import { History } from "./History";
import { Jobs } from "./Jobs";
import { Unserved } from "./Unserved";
import { Workers } from "./Workers";

const PURPOSES: Record<Queue, string> = {
  repos: "Fetches repositories",
  forge: "Issues, pull requests",
  runs: "Sandboxes and Jobs",
  summaries: "Shortens model history",
};

function QueueCard({ status }: { status: QueueStatus }) {
  const { queue, paused, depth, scheduled, running, dead, oldest_wait_seconds, workers } = status;
  const toggle = useMutation({
    mutationFn: () =>
      body(http.POST(`/api/v1/admin/queues/{queue}/${paused ? "resume" : "pause"}`, { params: { path: { queue } } })),
    onSuccess: () => refresh("admin"),
  });
  return (
    <section className="card padded stack tight" aria-label={`Queue ${queue}`}>
      <div>
        <div className="row">
          <span className={`swatch queue-${queue}`} />
          <h2 className="grow">{capitalised(queue)}</h2>
          <IconButton
            label={`${paused ? "Resume" : "Pause"} ${queue}`}
            icon={paused ? Play : Pause}
            busy={toggle.isPending}
            onClick={() => toggle.mutate()}
          />
        </div>
        {paused ? (
          <b className="mark tone-warn small">Paused</b>
        ) : (
          <p className="muted small truncate">{PURPOSES[queue]}</p>
        )}
      </div>
      <Facts
        of={{
          Workers: workers > 0 ? workers : <b className="mark tone-bad">0</b>,
          Waiting: depth,
          "Oldest wait": depth > 0 ? duration(oldest_wait_seconds) : "–",
          Running: running,
          Scheduled: scheduled,
          Dead: dead > 0 ? <b className="mark tone-bad">{dead}</b> : 0,
        }}
      />
      <ErrorNote error={toggle.error} />
    </section>
  );
}

export default function QueuesPage() {
  const queues = useQuery({
    queryKey: ["admin", "queues"],
    queryFn: () => body(http.GET("/api/v1/admin/queues")),
    refetchInterval: POLL_MS.live,
  });
  return (
    <Page title="Queues">
      <Loaded query={queues}>
        {({ items, redis_is_down }) => {
          const names = items.map(({ queue }) => queue);
          return (
            <>
              {redis_is_down && (
                <Note level="error" text="Redis is not answering, so no job starts until it is back." />
              )}
              <Unserved statuses={items} />
              <div className="queue-cards">
                {items.map((status) => (
                  <QueueCard key={status.queue} status={status} />
                ))}
              </div>
              <History statuses={items} />
              <Workers />
              <Jobs queues={names} />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
