import "uplot/dist/uPlot.min.css";
import "./plot.css";
import { useEffect, useRef } from "react";
import uPlot from "uplot";
import { useTheme } from "../app/theme";

const HEIGHT = 150;
const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => [power, 2 * power, 5 * power]);

/** What one plot adds to the frame that all share, whose upright axis has whole numbers from zero. */
export interface Drawing {
  series: uPlot.Series[];
  xAxis: uPlot.Axis;
  xScale?: uPlot.Scale;
  /** Whether the legend shows the values under the pointer. Otherwise there is none. */
  live: boolean;
}

/** Is given the plot's style, since a canvas cannot read custom properties. */
export type Draw = (style: CSSStyleDeclaration) => Drawing;

function options(element: HTMLElement, draw: Draw): uPlot.Options {
  const style = getComputedStyle(element);
  const { series, xAxis, xScale = {}, live } = draw(style);
  const axis = {
    stroke: style.getPropertyValue("--muted"),
    font: `11px ${style.fontFamily}`,
    ticks: { show: false },
  };
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [10, 16, 0, 0],
    cursor: { show: live, y: false, drag: { x: false } },
    legend: { show: live },
    scales: { x: xScale, y: { range: (_plot, _low, high) => [0, Math.max(2, Math.ceil(high * 1.1))] } },
    axes: [
      { ...axis, size: 26, space: 70, grid: { show: false }, ...xAxis },
      { ...axis, size: 42, incrs: WHOLE_STEPS, grid: { stroke: style.getPropertyValue("--line"), width: 1 } },
    ],
    series: [{}, ...series],
  };
}

interface Props {
  /** What the picture shows, for whoever cannot see it. */
  label: string;
  /** A new function makes a new plot, so keep it stable. */
  draw: Draw;
  data: uPlot.AlignedData;
}

/** A canvas plot that follows its width and the theme. */
export function Plot({ label, draw, data }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const theme = useTheme((state) => state.shown);

  useEffect(() => {
    const element = frame.current;
    if (!element) return;
    const created = new uPlot(options(element, draw), undefined, element);
    const observer = new ResizeObserver(() => created.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    plot.current = created;
    return () => {
      observer.disconnect();
      created.destroy();
    };
  }, [draw, theme]);

  useEffect(() => plot.current?.setData(data), [data, draw, theme]);

  return <div ref={frame} role="img" aria-label={label} />;
}
