import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { POLL_MS } from "../api/cache";
import { body, byId, http } from "../api/client";
import type { Session, Task, ThreadEvent } from "../api/types";
import { useTasks } from "../tasks/taskQueries";

export interface Work {
  sessions: Map<string, Session>;
  tasks: Map<string, Task>;
}

const mayWait = ({ phase }: Session) => phase === "cloning" || phase === "approving";

/** No event tells that the forge has changed what the user may do with an open plan. */
function pace(sessions: Session[] | undefined): number | false {
  if (!sessions || sessions.some(mayWait)) return POLL_MS.live;
  return sessions.some(({ status }) => status === "active") && POLL_MS.calm;
}

/** A session bears no time of change. But what is fetched after the event `asOf` has come is at least as new. */
function useSessions(id: string, events: ThreadEvent[]) {
  const asOf = events.findLast(({ type }) => type === "session_updated")?.seq ?? 0;
  return useQuery({
    queryKey: ["sessions", id, asOf],
    queryFn: async () => ({ asOf, ...(await body(http.GET("/api/v1/conversations/{id}/sessions", byId(id)))) }),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => pace(state.data?.items),
  });
}

/**
 * The present state of a conversation's sessions and tasks, including those older than the loaded events. Only what
 * is fetched says what it waits for, so an event takes its place only by being newer.
 */
export function useWork(id: string, events: ThreadEvent[]): Work {
  const sessions = useSessions(id, events).data;
  const tasks = useTasks({ conversation_id: id }).data;
  return useMemo(() => {
    const work: Work = {
      sessions: new Map(sessions?.items.map((session) => [session.id, session])),
      tasks: new Map(tasks?.map((task) => [task.id, task])),
    };
    const fetchedAt = new Map(tasks?.map((task) => [task.id, Date.parse(task.updated_at)]));
    for (const event of events) {
      if (event.type === "session_updated" && event.seq > (sessions?.asOf ?? 0)) {
        // An event does not say what the user may do, so the last answer stands until the next has come.
        const actions = work.sessions.get(event.session.id)?.actions;
        work.sessions.set(event.session.id, { ...event.session, actions });
      }
      if (event.type === "task_updated" && Date.parse(event.task.updated_at) > (fetchedAt.get(event.task.id) ?? 0)) {
        work.tasks.set(event.task.id, event.task);
      }
    }
    return work;
  }, [sessions, tasks, events]);
}
