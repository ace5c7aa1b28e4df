import { useMutation } from "@tanstack/react-query";
import { refresh } from "../api/cache";
import { body, byId, http } from "../api/client";
import type { Task, TaskAction } from "../api/types";

/** Which buttons to show. The server has the last word. */
export function allows({ status, pr_number }: Task, action: TaskAction): boolean {
  switch (action) {
    case "start":
      return status === "ready_to_implement";
    case "retry":
      return status === "failed";
    case "answer":
      return status === "waiting_input";
    case "follow_up":
      return (status === "under_review" || status === "failed") && pr_number != null;
    case "cancel":
      return status !== "completed" && status !== "cancelled";
  }
}

export async function actOnTask(id: string, action: TaskAction, text = "") {
  if (action === "answer") await body(http.POST("/api/v1/tasks/{id}/answer", { ...byId(id), body: { text } }));
  else if (action === "follow_up")
    await body(http.POST("/api/v1/tasks/{id}/follow-up", { ...byId(id), body: { text } }));
  else await body(http.POST(`/api/v1/tasks/{id}/${action}`, byId(id)));
  await refresh("tasks", "inbox");
}

export function useTaskAction(id: string) {
  return useMutation({
    mutationFn: ({ action, text }: { action: TaskAction; text?: string }) => actOnTask(id, action, text),
  });
}
