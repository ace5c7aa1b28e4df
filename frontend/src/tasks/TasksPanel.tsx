import { Link } from "wouter";
import { AgentName } from "../agents/AgentName";
import type { Task } from "../api/types";
import { Badge } from "../ui/Badge";
import { EachSubject } from "../ui/Subject";
import { BranchBadge } from "./BranchBadge";
import { checksLook, taskLook } from "./looks";
import { ProofBadge } from "./ProofBadge";
import { StepMeter } from "./StepMeter";
import { TaskActivity } from "./TaskActivity";
import { TaskButtons } from "./TaskButtons";
import { IssueLink, PullLink } from "./TaskLinks";
import { TaskNotes } from "./TaskNotes";

function TaskCard({ task }: { task: Task }) {
  const checks = checksLook(task);
  return (
    <article className="card task-card" aria-label={task.title}>
      <h3>
        <Link href={`/tasks/${task.id}`}>{task.title}</Link>
      </h3>
      <div className="row wrap">
        <Badge {...taskLook(task)} />
        {task.status === "under_review" && checks && <Badge {...checks} />}
        {task.status === "under_review" && <ProofBadge task={task} />}
        <BranchBadge task={task} />
        {task.status === "implementing" && <StepMeter task={task} />}
      </div>
      <TaskActivity task={task} />
      <p className="row wrap small task-links">
        <IssueLink task={task} />
        <PullLink task={task} />
        {task.actions.includes("steer") && <Link href={`/tasks/${task.id}?tab=log`}>Watch and steer</Link>}
        <AgentName name={task.agent} />
      </p>
      <TaskNotes task={task} />
      <TaskButtons task={task} />
    </article>
  );
}

/** A conversation's tasks: beside the thread where there is room, and under it otherwise. */
export function TasksPanel({ tasks }: { tasks: Task[] }) {
  if (tasks.length === 0) return null;
  const newestFirst = tasks.toSorted((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));
  return (
    <section className="tasks-panel" aria-label="Tasks">
      <h2>Tasks</h2>
      <EachSubject items={newestFirst} nameOf={({ title }) => title}>
        {(task) => <TaskCard task={task} />}
      </EachSubject>
    </section>
  );
}
