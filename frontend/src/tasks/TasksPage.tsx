import { ListChecks, ListFilter } from "lucide-react";
import { Link } from "wouter";
import { AgentName } from "../agents/AgentName";
import type { Task, TaskStatus } from "../api/types";
import { useRecentRepos } from "../chat/RecentRepos";
import { Ago } from "../ui/Ago";
import { Badge, Mark } from "../ui/Badge";
import { Empty } from "../ui/Empty";
import { Filter } from "../ui/Filter";
import { Loaded, ShowMore } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { useFilters } from "../ui/useFilters";
import { BranchBadge } from "./BranchBadge";
import { checksLook, TASK_LOOKS } from "./looks";
import { ProofBadge } from "./ProofBadge";
import { StepMeter } from "./StepMeter";
import { TaskActivity } from "./TaskActivity";
import { useTasks } from "./taskQueries";

const STATUSES = Object.entries(TASK_LOOKS).map(([value, { label }]) => ({ value: value as TaskStatus, label }));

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
        <Badge {...TASK_LOOKS[task.status]} />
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
  const [search, filterBy] = useFilters();
  const repo = search.get("repo") ?? undefined;
  const status = STATUSES.find(({ value }) => value === search.get("status"))?.value;
  const tasks = useTasks({ repo, status });
  const repos = new Set([...useRecentRepos(), ...(tasks.data ?? []).map((task) => task.repo), ...(repo ? [repo] : [])]);
  return (
    <Page
      title="Tasks"
      actions={
        <>
          <Filter
            label="Repository"
            all="All repositories"
            value={repo}
            options={[...repos].sort().map((value) => ({ value, label: value }))}
            onChange={filterBy("repo")}
          />
          <Filter label="Status" all="Any status" value={status} options={STATUSES} onChange={filterBy("status")} />
        </>
      }
    >
      <Loaded query={tasks}>
        {(items) => {
          if (items.length === 0) return repo || status ? noMatch : noTasks;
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
