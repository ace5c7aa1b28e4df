import type { Task } from "../api/types";
import { ExternalLink } from "../ui/ExternalLink";

export function IssueLink({ task }: { task: Task }) {
  return <ExternalLink href={task.issue_url}>Issue #{task.issue_number}</ExternalLink>;
}

export function PullLink({ task }: { task: Task }) {
  return task.pr_number != null && <ExternalLink href={task.pr_url}>Pull request #{task.pr_number}</ExternalLink>;
}
