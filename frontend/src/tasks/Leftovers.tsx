// What a task holds for its next run: work that was never pushed, and requests that were never answered.

import { Archive } from "lucide-react";
import { useState } from "react";
import type { Task } from "../api/types";
import { count } from "../text/format";
import { Confirm } from "../ui/Confirm";
import { actOnTask } from "./taskActions";

/** Empty if there are none. */
function leftovers({ kept_work, open_requests }: Task): string {
  const parts = [kept_work && "the kept work", open_requests > 0 && count(open_requests, "unanswered request")];
  return parts.filter(Boolean).join(" and ");
}

export function Leftovers({ task }: { task: Task }) {
  const held = leftovers(task);
  if (!held) return null;
  return (
    <p className="leftovers">
      <Archive />
      The next run takes {held}.
    </p>
  );
}

export function ConfirmDiscard({ task, onClose }: { task: Task; onClose: () => void }) {
  // The dialog outlasts what it discards by a moment, and must not be left naming nothing.
  const [atFirst] = useState(leftovers(task));
  const then =
    task.pr_number == null
      ? "A retry then starts afresh."
      : "The pull request stays as it is, and the task returns to review.";
  return (
    <Confirm
      title="Discard what was not pushed?"
      text={`This throws away ${leftovers(task) || atFirst}, for good. ${then}`}
      confirm="Discard"
      action={() => actOnTask(task.id, { action: "discard" })}
      onClose={onClose}
    />
  );
}
