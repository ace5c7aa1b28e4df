import type { Task } from "../api/types";

export function StepMeter({ task: { steps_completed, steps_total } }: { task: Task }) {
  return (
    <span className="step-meter">
      <progress aria-label="Steps completed" max={steps_total} value={steps_completed} />
      {steps_completed}/{steps_total}
    </span>
  );
}
