import type { Outcomes } from "../api/types";
import { Section } from "../ui/Page";
import { Segmented } from "../ui/Segmented";
import { useFilters } from "../ui/useFilters";
import { CostBars } from "./CostBars";
import { EndingBars } from "./EndingBars";
import { ENDINGS, TASK_ENDINGS } from "./endings";
import { TallyTable } from "./TallyTable";

const GROUPS = [
  { value: "agent", label: "Agent", field: "by_agent", endings: ENDINGS },
  { value: "model", label: "Model", field: "by_model", endings: ENDINGS },
  { value: "repo", label: "Repository", field: "by_repo", endings: TASK_ENDINGS },
] as const;

/** More bars than these cannot be taken in at a glance. The table has every row. */
const MOST_BARS = 8;

export function Comparison({ outcomes }: { outcomes: Outcomes }) {
  const [search, filterBy] = useFilters();
  const { value, label, field, endings } = GROUPS.find((group) => group.value === search.get("by")) ?? GROUPS[0];
  const tallies = outcomes[field];
  const plotted = tallies.slice(0, MOST_BARS);
  return (
    <Section
      title="Compare"
      actions={<Segmented label="Compare by" value={value} options={[...GROUPS]} onChange={filterBy("by")} />}
    >
      <div className="charts">
        <EndingBars tallies={plotted} endings={endings} />
        <CostBars tallies={plotted} />
      </div>
      {plotted.length < tallies.length && (
        <p className="muted small">
          The plots show the {MOST_BARS} with the most tasks, and the table all {tallies.length}.
        </p>
      )}
      <TallyTable of={label} tallies={tallies} endings={endings} />
      <p className="muted small">
        “Replaced” means that another agent or model took the task over, and “abandoned” that it was cancelled or
        closed. The merge rate leaves out open tasks. Costs are those of runs: planning is not counted.
      </p>
    </Section>
  );
}
