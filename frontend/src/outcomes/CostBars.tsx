import type { Tally } from "../api/types";
import { count, dollars } from "../text/format";

function Amount({ tally: { cost, cost_per_merge, merged } }: { tally: Tally }) {
  if (cost == null) return <span className="muted">No price</span>;
  if (cost_per_merge == null) return <span className="muted">No merge for {dollars(cost)}</span>;
  return (
    <span>
      <b>{dollars(cost_per_merge)}</b> <span className="muted">over {count(merged, "merge")}</span>
    </span>
  );
}

export function CostBars({ tallies }: { tallies: Tally[] }) {
  const costs = tallies.flatMap(({ cost_per_merge }) => cost_per_merge ?? []);
  const [lowest, highest] = [Math.min(...costs), Math.max(...costs)];
  return (
    <figure className="card padded bars" aria-label="Cost per merge">
      <figcaption>
        <b>Cost per merge</b> <span className="muted small">lower is better</span>
      </figcaption>
      <ul>
        {tallies.map((tally) => (
          <li key={tally.name}>
            <p>
              <span>{tally.name}</span>
              {tally.cost_per_merge === lowest && lowest < highest && <b className="mark tone-good">Lowest</b>}
              <Amount tally={tally} />
            </p>
            <div className="bar cost">
              {!!tally.cost_per_merge && <span style={{ width: `${(100 * tally.cost_per_merge) / highest}%` }} />}
            </div>
          </li>
        ))}
      </ul>
      <p className="muted small">The cost of all runs, wasted ones too, divided by the merges.</p>
    </figure>
  );
}
