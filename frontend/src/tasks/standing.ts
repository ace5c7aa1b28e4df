import type { Task } from "../api/types";

export function isFinished({ status }: Task): boolean {
  return status === "completed" || status === "cancelled";
}

/** Whether the server takes a word to the implementer. With no run to hear it, that becomes a follow-up. */
export function takesSteering(task: Task): boolean {
  return !isFinished(task) && task.status !== "ready_to_implement";
}

/** Whether a sandbox works for it, or is about to. A proof that the task's end cut short stays pending for good. */
export function isRunning(task: Task): boolean {
  return task.status === "implementing" || (task.proof === "pending" && !isFinished(task));
}
