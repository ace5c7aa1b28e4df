import { useCallback } from "react";
import type { Queue } from "../api/types";
import { Plot, type Draw } from "../ui/Plot";

const clock = (seconds: number) =>
  new Date(seconds * 1000).toLocaleTimeString(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

interface Props {
  title: string;
  unit: string;
  /** In seconds since the epoch. */
  times: number[];
  queues: Queue[];
  /** For each queue, one value for each time. */
  values: number[][];
}

export function Chart({ title, unit, times, queues, values }: Props) {
  const names = queues.join();
  const draw = useCallback<Draw>(
    (style) => ({
      live: true,
      xAxis: { values: (_plot, ticks) => ticks.map(clock) },
      series: names.split(",").map((queue) => ({
        label: queue,
        stroke: style.getPropertyValue(`--queue-${queue}`),
        width: 1.5,
        points: { show: false },
        value: (_plot, value: number | null) => (value === null ? "" : Number(value.toFixed(1))),
      })),
    }),
    [names],
  );

  const peaks = queues.map((queue, index) => `${queue} ${Math.round(Math.max(0, ...(values[index] ?? [])))}`);
  return (
    <figure className="card chart">
      <figcaption>
        <b>{title}</b> <span className="muted small">{unit}</span>
      </figcaption>
      <Plot label={`${title}, highest: ${peaks.join(", ")}`} draw={draw} data={[times, ...values]} />
    </figure>
  );
}
