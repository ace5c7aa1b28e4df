import { ListChecks, ListFilter } from "lucide-react";
import { Link } from "wouter";
import { AgentName } from "../agents/AgentName";
import type { Task } from "../api/types";
import { useRecentRepos } from "../chat/RecentRepos";
import { Ago } from "../ui/Ago";
import { Badge, Mark } from "../ui/Badge";
import { Empty } from "../ui/Empty";
import { Loaded, ShowMore } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { useSettled } from "../ui/useSettled";
import { BranchBadge } from "./BranchBadge";
import { checksLook, taskLook } from "./looks";
import { ProofBadge } from "./ProofBadge";
import { StepMeter } from "./StepMeter";
import { TaskActivity } from "./TaskActivity";
import { TaskFilters, useTaskFilters } from "./TaskFilters";
import { useTasks } from "./taskQueries";

function TaskRow({ task }: { task: Task }) {
  const checks = checksLook(task);
  return (
    <li className="list-row task-row">
      <div className="grow">
        <Link href={`/tasks/${task.id}`} className="row-link">
          {task.title}
        </Link>
        <p className="muted small">
          {task.repo} #{task.issue_number} · <Ago time={task.updated_at} />
          <AgentName name={task.agent} />
        </p>
        <TaskActivity task={task} />
      </div>
      <div className="row">
        {task.status === "implementing" && <StepMeter task={task} />}
        {task.status === "under_review" && checks && <Mark {...checks} />}
        {task.status === "under_review" && <ProofBadge task={task} />}
        <BranchBadge task={task} />
        <Badge {...taskLook(task)} />
      </div>
    </li>
  );
}

const noMatch = (
  <Empty icon={ListFilter} title="No task matches">
    <Link href="/tasks">Clear the filters</Link> to see them all.
  </Empty>
);

const noTasks = (
  <Empty icon={ListChecks} title="No tasks yet">
    A plan that you approve becomes a task. <Link href="/">Start a conversation</Link> to make one.
  </Empty>
);

export function TasksPage() {
  const { words, repo, status, needsMe } = useTaskFilters();
  const q = useSettled(words.trim()) || undefined;
  const tasks = useTasks({ q, repo, status, needs_me: needsMe || undefined });
  const recentRepos = useRecentRepos();
  // While another list is being fetched, the empty one on screen may be that of the filters before.
  const isFiltered = Boolean(q ?? repo ?? status) || needsMe || tasks.isPlaceholderData;
  return (
    <Page title="Tasks">
      <TaskFilters knownRepos={[...recentRepos, ...(tasks.data ?? []).map((task) => task.repo)]} />
      <Loaded query={tasks}>
        {(items) => {
          if (items.length === 0) return isFiltered ? noMatch : noTasks;
          return (
            <ul className="card list" aria-label="Tasks">
              {items.map((task) => (
                <TaskRow key={task.id} task={task} />
              ))}
            </ul>
          );
        }}
      </Loaded>
      <ShowMore query={tasks} />
    </Page>
  );
}
