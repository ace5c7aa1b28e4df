import type { Tally } from "../api/types";
import { count, dollars, duration } from "../text/format";
import { mergeRate } from "./endings";

function Headline({ label, value = "–", detail }: { label: string; value?: string; detail: string }) {
  return (
    <div className="card padded">
      <dt className="muted small">{label}</dt>
      <dd className="headline">{value}</dd>
      <dd className="muted small">{detail}</dd>
    </div>
  );
}

export function Headlines({ total }: { total: Tally }) {
  const { tasks, open, merged, runs, median_seconds_to_merge, cost, cost_per_merge } = total;
  return (
    <dl className="headlines">
      <Headline
        label="Tasks"
        value={tasks.toLocaleString()}
        detail={`${count(runs, "run")} · ${open.toLocaleString()} open`}
      />
      <Headline
        label="Merge rate"
        value={mergeRate(total)}
        detail={`${merged.toLocaleString()} of ${(tasks - open).toLocaleString()} that ended`}
      />
      <Headline
        label="Time to merge"
        value={median_seconds_to_merge == null ? undefined : duration(median_seconds_to_merge)}
        detail="Median, from first run"
      />
      <Headline
        label="Cost per merge"
        value={cost_per_merge == null ? undefined : dollars(cost_per_merge)}
        detail={cost == null ? "Needs a price" : `${dollars(cost)} in all`}
      />
    </dl>
  );
}
