import type { NotificationTarget, TargetKind } from "../api/types";

export const KINDS: Record<TargetKind, { label: string; example: string; help: string }> = {
  ntfy: {
    label: "ntfy",
    example: "https://ntfy.sh/your-topic",
    help: "For your phone: subscribe to the same topic in the ntfy app. Whoever guesses its name can read it.",
  },
  slack: {
    label: "Slack",
    example: "https://hooks.slack.com/…",
    help: "The URL of an incoming webhook, which posts to one channel.",
  },
  webhook: {
    label: "Webhook",
    example: "https://example.com/hook",
    help: "Gets each item as JSON, signed with a secret that is shown once you have added it.",
  },
};

/** Without the path, which is often a secret. */
export function nameOf({ kind, url }: NotificationTarget): string {
  return `${KINDS[kind].label} at ${new URL(url).host}`;
}
