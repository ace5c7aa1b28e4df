import type { EventOf, Session, Task, ThreadEvent } from "../api/types";

export type ToolRow = EventOf<"tool_call"> & { result?: EventOf<"tool_result">; abandoned?: boolean };

export type Row = ToolRow | Exclude<ThreadEvent, { type: "tool_call" | "tool_result" | "retry_requested" }>;

function sessionIsNews(session: Session, before: Session | undefined): boolean {
  if (session.status === "cancelled") return before?.status !== "cancelled";
  // A failed approval, the other thing that can befall a session, comes with a notice of its own.
  return session.phase === "planning" && session.revision == null && before?.phase !== "planning";
}

function taskIsNews(task: Task, before: Task | undefined): boolean {
  // An answer on scope delivers the held work, and starts no run.
  if (task.status === "implementing" && before?.question?.kind === "scope") return false;
  return task.status !== before?.status || task.question?.text !== before.question?.text;
}

/** What the thread shows of its events: a call with its result, and a session or task only when it takes a turn. */
export function toRows(events: ThreadEvent[]): Row[] {
  const rows: Row[] = [];
  const calls = new Map<string, ToolRow>();
  const sessions = new Map<string, Session>();
  const tasks = new Map<string, Task>();
  for (const event of events) {
    switch (event.type) {
      case "tool_call": {
        const row = { ...event };
        calls.set(event.call_id, row);
        rows.push(row);
        break;
      }
      case "tool_result": {
        const call = calls.get(event.call_id);
        if (call) call.result = event;
        calls.delete(event.call_id);
        break;
      }
      case "turn_ended":
        for (const call of calls.values()) call.abandoned = true;
        calls.clear();
        if (event.reason !== "done") rows.push(event);
        break;
      case "session_updated":
        if (sessionIsNews(event.session, sessions.get(event.session.id))) rows.push(event);
        sessions.set(event.session.id, event.session);
        break;
      case "task_updated":
        if (taskIsNews(event.task, tasks.get(event.task.id))) rows.push(event);
        tasks.set(event.task.id, event.task);
        break;
      case "assistant_message":
        if (event.text.trim()) rows.push(event);
        break;
      case "retry_requested":
        break;
      default:
        rows.push(event);
    }
  }
  return rows;
}
