import { useMutation } from "@tanstack/react-query";
import { refresh } from "../api/cache";
import { body, hasStatus, http, WITHOUT_PLAN } from "../api/client";
import type { MergeMethod, Task, TaskAction } from "../api/types";

/** An action, with what it takes. */
export type Command =
  | { action: "answer"; text: string; questionId: string }
  | { action: "follow_up" | "steer"; text: string; clientId?: string }
  | { action: "merge"; commit: string; method?: MergeMethod }
  | { action: "verify"; commands: string[] }
  | { action: "start" | "retry"; agent?: string }
  | { action: Exclude<TaskAction, "answer" | "follow_up" | "steer" | "merge" | "verify" | "start" | "retry"> };

/** Whether the action may hand the task to another agent. */
export function takesAgent(action: TaskAction): action is "start" | "retry" {
  return action === "start" || action === "retry";
}

/** Whether changing the verify commands answers the question. */
export function isAboutVerify(question: Task["question"]): boolean {
  return question?.kind === "cannot_verify" || question?.kind === "verify";
}

function send(id: string, command: Command) {
  const params = { path: { id }, query: WITHOUT_PLAN };
  switch (command.action) {
    case "answer": {
      const { text, questionId: question_id } = command;
      return http.POST("/api/v1/tasks/{id}/answer", { params, body: { text, question_id } });
    }
    case "follow_up":
    case "steer": {
      const route = command.action === "steer" ? "steer" : "follow-up";
      const said = { text: command.text, client_id: command.clientId };
      return http.POST(`/api/v1/tasks/{id}/${route}`, { params, body: said });
    }
    case "merge":
      return http.POST("/api/v1/tasks/{id}/merge", {
        params,
        body: { commit: command.commit, method: command.method },
      });
    case "verify":
      return http.PUT("/api/v1/tasks/{id}/verify", { params, body: { commands: command.commands } });
    case "start":
    case "retry":
      return http.POST(`/api/v1/tasks/{id}/${command.action}`, { params, body: { agent: command.agent } });
    default:
      return http.POST(`/api/v1/tasks/{id}/${command.action}`, { params });
  }
}

export async function actOnTask(id: string, command: Command) {
  try {
    await body(send(id, command));
  } catch (error) {
    // The page was behind, so the refusal must come with the task as it now is.
    if (hasStatus(error, 409)) await refresh("tasks", "inbox");
    throw error;
  }
  await refresh("tasks", "inbox");
}

export function useTaskAction(id: string, onSuccess?: () => void) {
  return useMutation({ mutationFn: (command: Command) => actOnTask(id, command), onSuccess });
}
