import { Tabs } from "@base-ui/react/tabs";
import { useQuery } from "@tanstack/react-query";
import { Link, useSearchParams } from "wouter";
import { AgentName } from "../agents/AgentName";
import type { Task } from "../api/types";
import { useShutOut } from "../api/useShutOut";
import { useMarkRead } from "../inbox/inboxQuery";
import { PlanBody } from "../plan/PlanBody";
import { revisionQuery } from "../plan/planQueries";
import { capitalised } from "../text/format";
import { Badge } from "../ui/Badge";
import { Deferred } from "../ui/Deferred";
import { Loaded } from "../ui/Loaded";
import { onDemand } from "../ui/onDemand";
import { Page } from "../ui/Page";
import { BranchBadge } from "./BranchBadge";
import { checksLook, taskLook } from "./looks";
import { ProofBadge } from "./ProofBadge";
import { ShutOut } from "./ShutOut";
import { SteerBox } from "./SteerBox";
import { TaskActivity } from "./TaskActivity";
import { TaskButtons } from "./TaskButtons";
import { IssueLink, PullLink } from "./TaskLinks";
import { TaskLog } from "./TaskLog";
import { TaskNotes } from "./TaskNotes";
import { TaskOverview } from "./TaskOverview";
import { useTask } from "./taskQueries";

const TaskChanges = onDemand("TaskChanges", () => import("./TaskChanges"));

function TaskPlan({ task: { session_id, revision } }: { task: Task }) {
  return (
    <Loaded query={useQuery(revisionQuery(session_id, revision))}>
      {({ plan }) => (
        <div className="card">
          <h2 className="visually-hidden">Revision {revision}</h2>
          <PlanBody plan={plan} sessionId={session_id} revision={revision} />
        </div>
      )}
    </Loaded>
  );
}

const TABS = { overview: TaskOverview, changes: TaskChanges, log: TaskLog, plan: TaskPlan };

function TaskView({ task }: { task: Task }) {
  const [search, setSearch] = useSearchParams();
  const tab = Object.keys(TABS).find((name) => name === search.get("tab")) ?? "overview";
  const checks = checksLook(task);
  useMarkRead((item) => item.task_id === task.id);
  return (
    <>
      <section className="stack" aria-label="Status">
        <div className="row wrap spread">
          <div className="row wrap task-links">
            <span className="row wrap">
              <Badge {...taskLook(task)} />
              {checks && <Badge {...checks} />}
              <ProofBadge task={task} />
              <BranchBadge task={task} />
            </span>
            <span className="row wrap task-links">
              <IssueLink task={task} />
              <PullLink task={task} />
              <Link href={`/conversations/${task.conversation_id}`}>Conversation</Link>
              <AgentName name={task.agent} />
            </span>
          </div>
          <TaskButtons task={task} />
        </div>
        <TaskActivity task={task} />
        <TaskNotes task={task} />
      </section>
      <SteerBox task={task} />
      <Tabs.Root value={tab} onValueChange={(name: string) => setSearch({ tab: name }, { replace: true })}>
        <Tabs.List className="tabs" aria-label="Task" activateOnFocus>
          {Object.keys(TABS).map((name) => (
            <Tabs.Tab key={name} value={name}>
              {capitalised(name)}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {Object.entries(TABS).map(([name, Panel]) => (
          <Tabs.Panel key={name} value={name} className="tab-panel">
            <Deferred>
              <Panel task={task} />
            </Deferred>
          </Tabs.Panel>
        ))}
      </Tabs.Root>
    </>
  );
}

export default function TaskPage({ id }: { id: string }) {
  const task = useTask(id);
  const refusal = useShutOut(task);
  if (refusal) return <ShutOut id={id} refusal={refusal} retry={task.refetch} />;
  return (
    <Page title={task.data?.title ?? "Task"}>
      <Loaded query={task}>{(data) => <TaskView task={data} />}</Loaded>
    </Page>
  );
}
