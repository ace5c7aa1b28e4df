import type { Task } from "../api/types";
import { InlineCode } from "../text/InlineCode";
import { Wait } from "../ui/Wait";

/** What a task is doing, and what holds it up. */
export function TaskActivity({ task: { activity, waiting } }: { task: Task }) {
  return (
    <>
      {activity && activity !== waiting?.reason && (
        <p className="task-activity">
          <InlineCode text={activity} />
        </p>
      )}
      {waiting && <Wait waiting={waiting} />}
    </>
  );
}
