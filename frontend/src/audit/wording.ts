// What each action of the audit trail is called, and how an entry of it reads after the name of whoever acted.

import type { AuditEntry } from "../api/types";
import { budget } from "../users/budget";

type Details = AuditEntry["details"];

/** A detail as text. Empty if the entry lacks it. */
export function plain(value: unknown): string {
  if (value == null) return "";
  return typeof value === "string" ? value : JSON.stringify(value);
}

const WAYS: Record<string, string> = { token: "a token", link: "a link", forge: "the forge", oidc: "OpenID Connect" };
const TOKENS: Record<string, string> = { browser: "browser session", mcp: "MCP token", link: "sign-in link" };

const title = (d: Details) => `“${plain(d.title)}”`;
const user = (d: Details) => plain(d.user);
const role = (d: Details) => `${d.role === "admin" ? "an" : "a"} ${plain(d.role)}`;
const pull = (d: Details) => `pull request #${plain(d.pull)}, ${title(d)}`;
const account = (d: Details) => `the ${d.provider === "oidc" ? "OpenID Connect" : "forge"} account ${plain(d.login)}`;

function token(d: Details): string {
  const name = d.name ? ` “${plain(d.name)}”` : "";
  return `${user(d)}'s ${TOKENS[plain(d.kind)] ?? "token"}${name}`;
}

function changedUser(d: Details): string {
  const tokens = typeof d.daily_tokens === "number" ? ` (daily budget: ${budget(d.daily_tokens)})` : "";
  return `changed ${user(d)}, who is now ${role(d)}${d.disabled ? " and disabled" : ""}${tokens}`;
}

export const ACTIONS: Record<string, { label: string; says: (details: Details) => string } | undefined> = {
  "plan.approve": { label: "Approved a plan", says: (d) => `approved revision ${plain(d.revision)} of ${title(d)}` },
  "task.start": { label: "Started", says: (d) => `started ${title(d)}` },
  "task.answer": { label: "Answered", says: (d) => `answered a question of ${title(d)}` },
  "task.follow_up": { label: "Followed up", says: (d) => `sent a follow-up to ${title(d)}` },
  "task.steer": { label: "Steered", says: (d) => `steered ${title(d)}` },
  "task.retry": { label: "Retried", says: (d) => `retried ${title(d)}` },
  "task.verify": { label: "Changed verify commands", says: (d) => `changed the verify commands of ${title(d)}` },
  "task.prove": { label: "Asked for a proof", says: (d) => `asked for a proof of ${title(d)}` },
  "task.update": { label: "Updated the branch", says: (d) => `asked to update the branch of ${title(d)}` },
  "task.merge": { label: "Asked to merge", says: (d) => `asked to merge ${pull(d)}` },
  "task.merged": { label: "Merged", says: (d) => `merged ${pull(d)}` },
  "task.discard": { label: "Discarded work", says: (d) => `discarded the unpushed work of ${title(d)}` },
  "task.cancel": { label: "Cancelled", says: (d) => `cancelled ${title(d)}` },
  "conversation.share": { label: "Shared", says: (d) => `shared a conversation with ${user(d)} as ${role(d)}` },
  "conversation.unshare": { label: "Stopped sharing", says: (d) => `took ${user(d)} off a conversation` },
  "conversation.delete": { label: "Deleted", says: () => "deleted a conversation" },
  "user.sign_in": { label: "Signed in", says: (d) => `signed in with ${WAYS[plain(d.method)] ?? plain(d.method)}` },
  "user.join": { label: "Joined", says: (d) => `joined with ${account(d)}` },
  "user.create": { label: "Created a user", says: (d) => `created ${user(d)} as ${role(d)}` },
  "user.invite": { label: "Invited", says: (d) => `invited ${user(d)} as ${role(d)}` },
  "user.change": { label: "Changed a user", says: changedUser },
  "account.link": { label: "Linked", says: (d) => `linked ${account(d)}` },
  "account.unlink": { label: "Unlinked", says: (d) => `unlinked ${account(d)}` },
  "token.create": { label: "Made a token", says: (d) => `made ${token(d)}` },
  "token.revoke": { label: "Revoked a token", says: (d) => `revoked ${token(d)}` },
  "queue.pause": { label: "Paused", says: (d) => `paused the queue ${plain(d.queue)}` },
  "queue.resume": { label: "Resumed", says: (d) => `resumed the queue ${plain(d.queue)}` },
  "job.retry": { label: "Retried a job", says: (d) => `retried a ${plain(d.kind)} job` },
  "job.discard": { label: "Discarded a job", says: (d) => `discarded a ${plain(d.kind)} job` },
};

export function actor({ user, action }: AuditEntry): string {
  return user ?? (action === "task.merged" ? "The forge" : "An operator");
}

/** An action that a newer server knows is shown by its name. */
export function deed({ action, details }: AuditEntry): string {
  return ACTIONS[action]?.says(details) ?? action;
}
