import "uplot/dist/uPlot.min.css";
import { useEffect, useRef } from "react";
import uPlot from "uplot";
import type { Queue } from "../api/types";
import { useTheme } from "../app/theme";

const HEIGHT = 150;
const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => [power, 2 * power, 5 * power]);

const clock = (seconds: number) =>
  new Date(seconds * 1000).toLocaleTimeString(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

function options(element: HTMLElement, queues: string[]): uPlot.Options {
  // A canvas cannot read custom properties.
  const style = getComputedStyle(element);
  const axis = {
    stroke: style.getPropertyValue("--muted"),
    font: `11px ${style.fontFamily}`,
    ticks: { show: false },
  };
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [10, 16, 0, 0],
    cursor: { y: false, drag: { x: false } },
    scales: { y: { range: (_plot, _low, high) => [0, Math.max(2, Math.ceil(high * 1.1))] } },
    axes: [
      { ...axis, size: 26, space: 70, grid: { show: false }, values: (_plot, times) => times.map(clock) },
      { ...axis, size: 42, incrs: WHOLE_STEPS, grid: { stroke: style.getPropertyValue("--line"), width: 1 } },
    ],
    series: [
      {},
      ...queues.map((queue) => ({
        label: queue,
        stroke: style.getPropertyValue(`--queue-${queue}`),
        width: 1.5,
        points: { show: false },
        value: (_plot: uPlot, value: number | null) => (value === null ? "" : Number(value.toFixed(1))),
      })),
    ],
  };
}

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
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const theme = useTheme((state) => state.shown);
  const names = queues.join();

  useEffect(() => {
    const element = frame.current;
    if (!element) return;
    const created = new uPlot(options(element, names.split(",")), undefined, element);
    const observer = new ResizeObserver(() => created.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    plot.current = created;
    return () => {
      observer.disconnect();
      created.destroy();
    };
  }, [names, theme]);

  useEffect(() => plot.current?.setData([times, ...values]), [times, values, names, theme]);

  const peaks = queues.map((queue, index) => `${queue} ${Math.round(Math.max(0, ...(values[index] ?? [])))}`);
  return (
    <figure className="card chart">
      <figcaption>
        <b>{title}</b> <span className="muted small">{unit}</span>
      </figcaption>
      <div ref={frame} role="img" aria-label={`${title}, highest: ${peaks.join(", ")}`} />
    </figure>
  );
}
