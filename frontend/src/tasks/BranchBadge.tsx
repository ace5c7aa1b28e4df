import type { Task } from "../api/types";
import { Badge } from "../ui/Badge";
import { BRANCH_ACTION_LOOKS, BRANCH_LOOKS } from "./looks";
import { isFinished } from "./standing";

/** What is being done to a task's branch, or else how it falls short of its base. */
export function BranchBadge({ task }: { task: Task }) {
  const { branch_action, branch_state } = task;
  if (isFinished(task)) return null;
  if (branch_action) return <Badge {...BRANCH_ACTION_LOOKS[branch_action]} />;
  return branch_state && branch_state !== "current" && <Badge {...BRANCH_LOOKS[branch_state]} />;
}
