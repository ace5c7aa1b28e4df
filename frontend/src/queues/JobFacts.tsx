import { Link } from "wouter";
import type { JobRecord } from "../api/types";
import { ExternalLink } from "../ui/ExternalLink";
import { Facts } from "../ui/Facts";

function workOf({ title, task_id, conversation_id, can_open }: JobRecord["about"]) {
  if (!can_open || !conversation_id) return title;
  const page = task_id ? `/tasks/${task_id}` : `/conversations/${conversation_id}`;
  return <Link href={page}>{title ?? "Open the conversation"}</Link>;
}

export function JobFacts({ job }: { job: JobRecord }) {
  const { user, repo, url, task_id } = job.about;
  return (
    <Facts
      of={{
        // An admin cannot open other people's conversations, but can read what they did.
        User: user && <Link href={`/audit?user=${encodeURIComponent(user)}`}>{user}</Link>,
        [task_id ? "Task" : "Conversation"]: workOf(job.about),
        "On the forge": (url ?? repo) && <ExternalLink href={url}>{url ?? repo}</ExternalLink>,
        Queue: job.queue,
        Attempts: job.attempts,
        Due: job.state === "queued" && new Date(job.run_at).toLocaleString(),
        Subject: <code>{job.subject}</code>,
        Trace: <code>{job.trace_id}</code>,
      }}
    />
  );
}
