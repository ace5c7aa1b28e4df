import type { ThreadEvent } from "../api/types";

/**
 * Whether a busy model may yet change the plan. It will not if it has just asked for a decision, is only finishing
 * its words, and has no other message waiting.
 */
export function mayRevise(events: ThreadEvent[]): boolean {
  let openTurns = 0;
  let isClosing = false;
  for (const event of events) {
    switch (event.type) {
      case "user_message":
      case "retry_requested":
        openTurns += 1;
        isClosing = false;
        break;
      case "turn_ended":
        openTurns = Math.max(0, openTurns - 1);
        isClosing = false;
        break;
      case "tool_call":
        isClosing = false;
        break;
      case "plan_proposed":
        if (event.author === "model") isClosing = true;
        break;
      case "approval_offered":
        isClosing = true;
        break;
      default:
    }
  }
  return !isClosing || openTurns > 1;
}
