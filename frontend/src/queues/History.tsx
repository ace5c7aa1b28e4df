import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { POLL_MS } from "../api/cache";
import { body, http } from "../api/client";
import type { QueueSample, QueueStatus } from "../api/types";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { Segmented } from "../ui/Segmented";
import { Chart } from "./Chart";

const RANGES = [
  { value: 60, label: "1 hour" },
  { value: 360, label: "6 hours" },
  { value: 1440, label: "24 hours" },
];

const MEASURES = [
  { field: "depth", title: "Depth", unit: "jobs waiting" },
  { field: "oldest_wait_seconds", title: "Oldest wait", unit: "seconds" },
  { field: "succeeded", title: "Throughput", unit: "jobs a minute" },
  { field: "failed", title: "Failures", unit: "attempts a minute" },
] as const;

/** One entry for every minute of the range, since the server leaves out those in which nothing happened. */
async function history(minutes: number) {
  const { items } = await body(http.GET("/api/v1/admin/queues/history", { params: { query: { minutes } } }));
  const minuteOf = (sample: QueueSample) => Math.floor(Date.parse(sample.minute) / 60_000);
  const last = Math.max(Math.floor(Date.now() / 60_000), ...items.map(minuteOf));
  const times = Array.from({ length: minutes }, (_, index) => (last - minutes + 1 + index) * 60);
  return { times, samples: new Map(items.map((sample) => [`${sample.queue} ${minuteOf(sample) * 60}`, sample])) };
}

type Past = Awaited<ReturnType<typeof history>>;
type Field = (typeof MEASURES)[number]["field"];

/** The last minute may have no sample yet, which would draw a waiting queue as falling to zero. */
function valuesOf({ times, samples }: Past, status: QueueStatus, field: Field): number[] {
  const values = times.map((time) => samples.get(`${status.queue} ${time}`)?.[field] ?? 0);
  const present = field === "depth" || field === "oldest_wait_seconds" ? status[field] : 0;
  return values.with(-1, Math.max(values.at(-1) ?? 0, present));
}

export function History({ statuses }: { statuses: QueueStatus[] }) {
  const [minutes, setMinutes] = useState(60);
  const past = useQuery({
    queryKey: ["admin", "history", minutes],
    queryFn: () => history(minutes),
    placeholderData: keepPreviousData,
    refetchInterval: POLL_MS.calm,
  });
  return (
    <Section
      title="Over time"
      actions={<Segmented label="Range" value={minutes} options={RANGES} onChange={setMinutes} />}
    >
      <Loaded query={past}>
        {(sampled) => (
          <div className="charts">
            {MEASURES.map(({ field, title, unit }) => (
              <Chart
                key={field}
                title={title}
                unit={unit}
                times={sampled.times}
                queues={statuses.map(({ queue }) => queue)}
                values={statuses.map((status) => valuesOf(sampled, status, field))}
              />
            ))}
          </div>
        )}
      </Loaded>
    </Section>
  );
}
