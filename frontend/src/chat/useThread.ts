import { useMutation } from "@tanstack/react-query";
import { useEffect, useReducer, useRef, useState } from "react";
import { refresh } from "../api/cache";
import { body, http, WITHOUT_PLAN } from "../api/client";
import type { Conversation, Frame, ThreadEvent } from "../api/types";
import { flush } from "./outbox";
import { ThreadSocket, type Connection } from "./socket";
import { applyChange } from "./threadState";

const PAGE_EVENTS = 200;
const MOST_OPENING_PAGES = 25;
/** How long the socket may lag behind what HTTP reports before it counts as dead. */
const LAG_MS = 5_000;

async function eventsBefore(id: string, before: number): Promise<ThreadEvent[]> {
  const params = { path: { id }, query: { before, limit: PAGE_EVENTS, ...WITHOUT_PLAN } };
  return (await body(http.GET("/api/v1/conversations/{id}/events", { params }))).items;
}

/** The newest page of events, and as many before it as it takes to include the event `from`. */
export async function openingEvents({ id, last_seq }: Conversation, from = last_seq): Promise<ThreadEvent[]> {
  let events = await eventsBefore(id, last_seq + 1);
  for (let pages = 1; pages < MOST_OPENING_PAGES; pages++) {
    const first = events[0]?.seq ?? 0;
    if (first <= from) break;
    events = [...(await eventsBefore(id, first)), ...events];
  }
  return events;
}

function refreshAfter(frame: Frame) {
  if (["user_message", "retry_requested", "turn_ended"].includes(frame.type)) void refresh("conversations");
  if (frame.type === "turn_ended") void refresh("usage");
  if (frame.type === "session_updated") void refresh("inbox", "repos");
  if (frame.type === "task_updated") void refresh("inbox", "tasks");
  // A change of role comes as a notice, and changes what the user may do.
  if (frame.type === "notice") void refresh("conversations", "sessions", "tasks");
}

/** The live end of a conversation, going on from `opening`, its newest events. */
export function useThread({ id, last_seq }: Conversation, opening: ThreadEvent[]) {
  const [{ events, draft }, change] = useReducer(applyChange, { events: opening, draft: null });
  const [connection, setConnection] = useState<Connection>("connecting");
  const [openedAt] = useState(opening.at(-1)?.seq ?? 0);
  const socket = useRef<ThreadSocket>(null);

  useEffect(() => {
    let was: Connection = "connecting";
    const opened = new ThreadSocket(id, openedAt, {
      frame: (frame) => {
        change(frame);
        refreshAfter(frame);
      },
      connection: (state) => {
        setConnection(state);
        if (state === "live") {
          change({ type: "connected" });
          flush();
        }
        // A browser is not told why a socket closed. HTTP tells whether access or the conversation is gone.
        if (was !== "connecting" && state !== was) void refresh("conversations");
        was = state;
      },
    });
    socket.current = opened;
    const reconnect = () => opened.reconnect();
    addEventListener("online", reconnect);
    return () => {
      removeEventListener("online", reconnect);
      opened.close();
    };
  }, [id, openedAt]);

  // A connection that died without closing, as after sleep, shows only in this way.
  const newest = events.at(-1)?.seq ?? 0;
  useEffect(() => {
    if (last_seq <= newest) return;
    const timer = setTimeout(() => socket.current?.reconnect(), LAG_MS);
    return () => clearTimeout(timer);
  }, [last_seq, newest]);

  const first = events[0]?.seq ?? 1;
  const earlier = useMutation({
    mutationFn: () => eventsBefore(id, first),
    onSuccess: (page) => change({ type: "earlier", events: page }),
  });

  return { events, draft, connection, earlier, hasEarlier: first > 1, reconnect: () => socket.current?.reconnect() };
}

export type Thread = ReturnType<typeof useThread>;
