import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { body, byId, http } from "../api/client";
import type { Session, Task, ThreadEvent } from "../api/types";
import { useTasks } from "../tasks/taskQueries";

export interface Work {
  sessions: Map<string, Session>;
  tasks: Map<string, Task>;
}

/** The present state of a conversation's sessions and tasks, including those older than the loaded events. */
export function useWork(id: string, events: ThreadEvent[]): Work {
  const sessions = useQuery({
    queryKey: ["sessions", id],
    queryFn: () => body(http.GET("/api/v1/conversations/{id}/sessions", byId(id))),
  }).data?.items;
  const tasks = useTasks({ conversation_id: id }).data;
  return useMemo(() => {
    const work: Work = {
      sessions: new Map(sessions?.map((session) => [session.id, session])),
      tasks: new Map(tasks?.map((task) => [task.id, task])),
    };
    for (const event of events) {
      if (event.type === "session_updated") work.sessions.set(event.session.id, event.session);
      if (event.type !== "task_updated") continue;
      const known = work.tasks.get(event.task.id);
      if (!known || Date.parse(known.updated_at) <= Date.parse(event.task.updated_at)) {
        work.tasks.set(event.task.id, event.task);
      }
    }
    return work;
  }, [sessions, tasks, events]);
}
