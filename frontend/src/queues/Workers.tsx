import { useMutation, useQuery } from "@tanstack/react-query";
import { Server, ServerOff, X } from "lucide-react";
import { POLL_MS, refresh } from "../api/cache";
import { body, byId, http } from "../api/client";
import type { Worker } from "../api/types";
import { Ago } from "../ui/Ago";
import { Badge, Mark } from "../ui/Badge";
import { IconButton } from "../ui/Button";
import { Loaded } from "../ui/Loaded";
import { ErrorNote } from "../ui/Note";
import { Section } from "../ui/Page";

function WorkerFacts({ worker: { name, queues, started_at, seen_at } }: { worker: Worker }) {
  return (
    <>
      <b>{name}</b>
      <p className="muted small">
        {queues.join(", ")} · started <Ago time={started_at} /> · seen <Ago time={seen_at} />
      </p>
    </>
  );
}

function LiveWorker({ worker }: { worker: Worker }) {
  const { running } = worker;
  return (
    <li className="list-row top">
      <Mark label="Live" tone="good" icon={Server} />
      <div className="grow">
        <WorkerFacts worker={worker} />
      </div>
      <Badge tone={running > 0 ? "accent" : "neutral"} label={running > 0 ? `${running} running` : "Idle"} />
    </li>
  );
}

function LostWorker({ worker }: { worker: Worker }) {
  const dismiss = useMutation({
    mutationFn: () => body(http.DELETE("/api/v1/admin/workers/{id}", byId(worker.id))),
    onSettled: () => refresh("admin"),
  });
  return (
    <li className="list-row top">
      <ServerOff className="mark tone-bad" />
      <div className="grow">
        <WorkerFacts worker={worker} />
        <p className="small">It stopped answering without shutting down. Any jobs that it held are queued again.</p>
        <ErrorNote error={dismiss.error} />
      </div>
      <div className="row snug">
        <Badge tone="bad" label="Lost" />
        <IconButton
          label={`Dismiss ${worker.name}`}
          icon={X}
          busy={dismiss.isPending}
          onClick={() => dismiss.mutate()}
        />
      </div>
    </li>
  );
}

export function Workers() {
  const workers = useQuery({
    queryKey: ["admin", "workers"],
    queryFn: () => body(http.GET("/api/v1/admin/workers")),
    refetchInterval: POLL_MS.live,
  });
  return (
    <Section title="Workers">
      <Loaded query={workers}>
        {({ items, lost }) =>
          items.length + lost.length > 0 ? (
            <ul className="card list">
              {items.map((worker) => (
                <LiveWorker key={worker.id} worker={worker} />
              ))}
              {lost.map((worker) => (
                <LostWorker key={worker.id} worker={worker} />
              ))}
            </ul>
          ) : (
            <p className="card padded muted">None is running.</p>
          )
        }
      </Loaded>
    </Section>
  );
}
