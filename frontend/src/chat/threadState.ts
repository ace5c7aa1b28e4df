import type { Conversation, Frame, ThreadEvent } from "../api/types";

export interface ThreadState {
  /** An unbroken run of events that ends with the newest. */
  events: ThreadEvent[];
  /** The reply that is still being written. */
  draft: { stream: string; text: string } | null;
}

export type ThreadChange = Frame | { type: "earlier"; events: ThreadEvent[] } | { type: "connected" };

export function applyChange(state: ThreadState, change: ThreadChange): ThreadState {
  switch (change.type) {
    case "earlier": {
      const first = state.events[0]?.seq ?? Infinity;
      return { ...state, events: [...change.events.filter((event) => event.seq < first), ...state.events] };
    }
    case "delta": {
      const before = state.draft?.stream === change.stream && change.offset > 0 ? state.draft.text : "";
      // An empty stream takes the place of one that was cut, while the call is tried again.
      const text = before + change.text;
      return { ...state, draft: text ? { stream: change.stream, text } : null };
    }
    case "connected":
      // The stream may have been cut meanwhile. If not, the server repeats it.
      return { ...state, draft: null };
    case "error":
      // The server refuses only frames that a client sends, and this one sends by HTTP.
      return state;
    case "assistant_message":
    case "tool_call":
    case "turn_ended":
      return { events: [...state.events, change], draft: null };
    default:
      return { ...state, events: [...state.events, change] };
  }
}

/** Whether a turn is running: the server's last word on that, brought up to date by the events since. */
export function isBusy(conversation: Conversation, events: ThreadEvent[]): boolean {
  let open = Number(conversation.busy);
  for (const { seq, type } of events) {
    if (seq <= conversation.last_seq) continue;
    if (type === "user_message" || type === "retry_requested") open += 1;
    if (type === "turn_ended") open = Math.max(0, open - 1);
  }
  return open > 0;
}
