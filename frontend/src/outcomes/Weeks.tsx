import { ChevronRight } from "lucide-react";
import uPlot from "uplot";
import type { Outcomes } from "../api/types";
import { count } from "../text/format";
import { Section } from "../ui/Page";
import { Plot, type Draw } from "../ui/Plot";
import { TASK_ENDINGS, tileOf } from "./endings";
import { Legend } from "./Legend";
import { TallyTable } from "./TallyTable";

const DAY_MS = 86_400_000;
const WEEK_MS = 7 * DAY_MS;
const FIRST_MONDAY = Date.UTC(1970, 0, 5);

/** Weeks are numbered from the epoch's first Monday, in UTC as the server counts them. */
const weekOf = (ms: number) => Math.floor((ms - FIRST_MONDAY) / WEEK_MS);

function mondayOf(week: number): string {
  const monday = new Date(FIRST_MONDAY + week * WEEK_MS);
  return monday.toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
}

/** uPlot stacks nothing itself. Each series is as high as its part of the stack reaches, and the tallest comes first. */
const LAYERS = TASK_ENDINGS.map((ending, index) => ({ ending, upTo: TASK_ENDINGS.slice(0, index + 1) })).toReversed();

const draw: Draw = () => ({
  live: false,
  xScale: { time: false, range: (_plot, first, last) => [first - 0.5, last + 0.5] },
  xAxis: { space: 56, incrs: [1, 2, 4, 8, 13, 26], values: (_plot, weeks) => weeks.map(mondayOf) },
  series: LAYERS.map(({ ending }) => ({
    width: 0,
    points: { show: false },
    paths: uPlot.paths.bars?.({ size: [0.7, 56] }),
    fill: (plot) => plot.ctx.createPattern(tileOf(ending), "repeat") ?? ending.colour,
  })),
});

export function Weeks({ outcomes: { since, by_week }, days }: { outcomes: Outcomes; days: number }) {
  // The server leaves out the weeks without tasks, and a task may have begun before the period.
  const tallies = new Map(by_week.map((tally) => [weekOf(Date.parse(tally.name)), tally]));
  const first = Math.min(weekOf(Date.parse(since)), ...tallies.keys());
  const last = Math.max(weekOf(Date.parse(since) + days * DAY_MS), ...tallies.keys());
  const weeks = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  const heights = LAYERS.map(({ upTo }) =>
    weeks.map((week) => upTo.reduce((sum, { field }) => sum + (tallies.get(week)?.[field] ?? 0), 0)),
  );

  const most = Math.max(...by_week.map(({ tasks }) => tasks));
  return (
    <Section title="Over time">
      <figure className="card chart">
        <figcaption>
          <b>Tasks by week</b> <span className="muted small">of their first run</span>
        </figcaption>
        <Plot label={`Tasks by week, highest: ${count(most, "task")}`} draw={draw} data={[weeks, ...heights]} />
        <Legend endings={TASK_ENDINGS} />
      </figure>
      <details className="fold">
        <summary>
          <ChevronRight className="chevron" />
          The weeks as a table
        </summary>
        <TallyTable of="Week" tallies={by_week} endings={TASK_ENDINGS} />
      </details>
    </Section>
  );
}
