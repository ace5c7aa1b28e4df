import type { Session, SessionAction } from "../api/types";

export function allows(session: Session | undefined, action: SessionAction): boolean {
  return session?.actions?.includes(action) ?? false;
}

/** Whether this user has approved, and the plan now waits for someone else. */
export function waitsForOthers({ approvals = [], approvals_needed = 1 }: Session, name: string): boolean {
  return approvals.length < approvals_needed && approvals.some(({ user }) => user === name);
}

export function approvers({ approvals = [] }: Session): string {
  return new Intl.ListFormat("en").format(approvals.map(({ user }) => user));
}
