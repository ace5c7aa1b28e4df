import type { Tally } from "../api/types";
import { dollars, duration } from "../text/format";
import { mergeRate, type Ending } from "./endings";

interface Column {
  label: string;
  /** Nothing where there is no such figure. */
  value: (tally: Tally) => string | number | undefined;
}

function columnsFor(endings: Ending[]): Column[] {
  return [
    { label: "Tasks", value: ({ tasks }) => tasks },
    ...endings.map(({ label, field }): Column => ({ label, value: (tally) => tally[field] })),
    { label: "Merge rate", value: mergeRate },
    { label: "Repairs", value: ({ repairs }) => repairs },
    { label: "Follow-ups", value: ({ follow_ups }) => follow_ups },
    { label: "Run time", value: ({ run_seconds }) => duration(run_seconds) },
    {
      label: "Time to merge",
      value: ({ median_seconds_to_merge: seconds }) => (seconds == null ? undefined : duration(seconds)),
    },
    { label: "Tokens", value: ({ tokens }) => tokens.toLocaleString(undefined, { notation: "compact" }) },
    { label: "Cost", value: ({ cost }) => (cost == null ? "No price" : dollars(cost)) },
    { label: "Per merge", value: ({ cost_per_merge: cost }) => (cost == null ? undefined : dollars(cost)) },
  ];
}

/** `of` says what each row is, such as "Agent". */
export function TallyTable({ of, tallies, endings }: { of: string; tallies: Tally[]; endings: Ending[] }) {
  const columns = columnsFor(endings);
  return (
    // Focusable, so that it can be scrolled from the keyboard.
    <div className="card scroll-x tally-frame" tabIndex={0}>
      <table className="tallies" aria-label={`By ${of.toLowerCase()}`}>
        <thead>
          <tr>
            <th scope="col">{of}</th>
            {columns.map(({ label }) => (
              <th key={label} scope="col">
                {label}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {tallies.map((tally) => (
            <tr key={tally.name}>
              <th scope="row">{tally.name}</th>
              {columns.map(({ label, value }) => (
                <td key={label} className={value(tally) ? undefined : "muted"}>
                  {value(tally)?.toLocaleString() ?? "–"}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
