import type { Tally } from "../api/types";
import { count } from "../text/format";
import { BACKGROUNDS, inWords, type Ending } from "./endings";
import { Legend } from "./Legend";

/** Every bar has the full width, so that groups of any size can be compared by their shares. */
export function EndingBars({ tallies, endings }: { tallies: Tally[]; endings: Ending[] }) {
  return (
    <figure className="card padded bars" aria-label="How tasks ended">
      <figcaption>
        <b>How tasks ended</b> <span className="muted small">share of tasks</span>
      </figcaption>
      <ul>
        {tallies.map((tally) => (
          <li key={tally.name}>
            <p>
              <span>{tally.name}</span>
              <span>
                <b>{tally.merged.toLocaleString()} merged</b>{" "}
                <span className="muted">of {count(tally.tasks, "task")}</span>
              </span>
            </p>
            <div className="bar" role="img" aria-label={inWords(tally)} title={inWords(tally)}>
              {endings
                .filter(({ field }) => tally[field] > 0)
                .map((ending) => (
                  <span
                    key={ending.field}
                    style={{ flexGrow: tally[ending.field], background: BACKGROUNDS.get(ending) }}
                  />
                ))}
            </div>
          </li>
        ))}
      </ul>
      <Legend endings={endings} />
    </figure>
  );
}
