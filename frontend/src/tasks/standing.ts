import type { Task } from "../api/types";

export function isFinished({ status }: Task): boolean {
  return status === "completed" || status === "cancelled";
}

/** Whether a sandbox works for it, or is about to. A proof that the task's end cut short stays pending for good. */
export function isRunning(task: Task): boolean {
  return task.status === "implementing" || (task.proof === "pending" && !isFinished(task));
}
