import type { ThreadEvent } from "../api/types";

export interface ReadingOrder {
  /** What stands above the reply that is being written. */
  above: ThreadEvent[];
  /** What has come since that reply began. */
  below: ThreadEvent[];
}

/**
 * A reply is stored when it ends, and so after whatever came while it was written. This puts it back in front: a
 * message waits for the end of the turn, as it does on the server, and any other news for the end of the reply.
 */
export function inReadingOrder(events: ThreadEvent[]): ReadingOrder {
  const above: ThreadEvent[] = [];
  const messages: ThreadEvent[] = [];
  const news: ThreadEvent[] = [];
  // What happens during a tool call is taken for its doing, and stays with it.
  const openCalls = new Set<string>();
  let inTurn = false;

  for (const event of events) {
    switch (event.type) {
      case "user_message":
      case "retry_requested":
        (inTurn ? messages : above).push(event);
        inTurn = true;
        break;
      case "assistant_message":
        above.push(event, ...news.splice(0));
        // The turn's message may be older than the loaded events.
        inTurn = true;
        break;
      case "tool_call":
        above.push(...news.splice(0), event);
        openCalls.add(event.call_id);
        inTurn = true;
        break;
      case "tool_result":
        above.push(event);
        openCalls.delete(event.call_id);
        inTurn = true;
        break;
      case "turn_ended":
        inTurn = messages.length > 0;
        above.push(event, ...news.splice(0), ...messages.splice(0, 1));
        openCalls.clear();
        break;
      default:
        (inTurn && openCalls.size === 0 ? news : above).push(event);
    }
  }
  return { above, below: [...news, ...messages] };
}
