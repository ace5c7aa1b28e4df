import { Ban, GitBranch, Info, Play } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { EventOf, Session, Task } from "../api/types";
import { SourceIssue } from "../plan/SourceIssue";
import { TASK_LOOKS } from "../tasks/looks";
import { IssueLink, PullLink } from "../tasks/TaskLinks";
import { shortCommit } from "../text/format";
import { InlineCode } from "../text/InlineCode";
import { Preview } from "../text/Preview";
import { Ago } from "../ui/Ago";
import type { Look } from "../ui/Badge";
import { Note } from "../ui/Note";

function Milestone({ tone, icon: Icon, at, children }: Omit<Look, "label"> & { at: string; children: ReactNode }) {
  return (
    <div className="milestone">
      <Icon className={`mark tone-${tone}`} />
      <p>
        {children} <Ago time={at} />
      </p>
    </div>
  );
}

export function Notice({ notice: { level, text, at } }: { notice: EventOf<"notice"> }) {
  if (level !== "info") return <Note level={level} text={text} />;
  return (
    <Milestone tone="neutral" icon={Info} at={at}>
      <InlineCode text={text} />
    </Milestone>
  );
}

export function SessionMilestone({ session, at }: { session: Session; at: string }) {
  const { repo, status, error, base_branch, commit, issue_number } = session;
  const subject = (
    <>
      <b>{repo}</b>
      {issue_number != null && " for "}
      <SourceIssue session={session} />
    </>
  );
  if (error) return <Note level="error" text={`Planning on ${repo} could not start. ${error}`} />;
  if (status === "cancelled") {
    return (
      <Milestone tone="neutral" icon={Ban} at={at}>
        Planning on {subject} was cancelled
      </Milestone>
    );
  }
  return (
    <Milestone tone="accent" icon={GitBranch} at={at}>
      Planning started on {subject} · {base_branch} at {shortCommit(commit ?? "")}
    </Milestone>
  );
}

function news(task: Task): ReactNode {
  const subject = <Link href={`/tasks/${task.id}`}>The task</Link>;
  const reason = <Preview text={(task.question?.text ?? task.error ?? "").replace(/\n+/g, "\n")} />;
  switch (task.status) {
    case "ready_to_implement":
      return (
        <>
          The plan was approved and {task.from_issue ? "posted on" : "filed as"} <IssueLink task={task} />
        </>
      );
    case "implementing":
      return <>{subject} started a run</>;
    case "waiting_input":
      return (
        <>
          {subject} asks: {reason}
        </>
      );
    case "under_review":
      return (
        <>
          The work is in <PullLink task={task} />
        </>
      );
    case "completed":
      return (
        <>
          <PullLink task={task} /> was merged
        </>
      );
    case "failed":
      return (
        <>
          {subject} failed: {reason}
        </>
      );
    case "cancelled":
      return (
        <>
          {subject} was cancelled
          {task.from_issue && (
            <>
              , and planloop leaves <IssueLink task={task} /> as it is
            </>
          )}
          . {reason}
        </>
      );
  }
}

export function TaskMilestone({ task, at }: { task: Task; at: string }) {
  return (
    <Milestone {...TASK_LOOKS[task.status]} {...(task.status === "implementing" && { icon: Play })} at={at}>
      {news(task)}
    </Milestone>
  );
}
