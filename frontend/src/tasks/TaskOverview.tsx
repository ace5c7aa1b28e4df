import { UsageFacts } from "../account/UsageFacts";
import type { Checklist, Conformance, Task } from "../api/types";
import { FILE_LOOKS } from "../plan/fileLooks";
import { shortCommit } from "../text/format";
import { Markdown } from "../text/Markdown";
import { Path } from "../text/Path";
import { Ago } from "../ui/Ago";
import { Mark } from "../ui/Badge";
import { Facts } from "../ui/Facts";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { ReplyForm } from "../ui/ReplyForm";
import { CheckList } from "./Checks";
import { ConformanceReport } from "./ConformanceReport";
import { Implementers } from "./Implementers";
import { stepLook } from "./looks";
import { ProofReport } from "./ProofReport";
import { RunList } from "./RunList";
import { StepMeter } from "./StepMeter";
import { actOnTask } from "./taskActions";
import { useProgress } from "./taskQueries";
import { VerifyCommands } from "./VerifyCommands";

interface StepsProps {
  task: Task;
  checklist: Checklist;
  conformance?: Conformance | null;
}

function Steps({ task, checklist, conformance }: StepsProps) {
  return (
    <ol className="card list">
      {checklist.steps.map(({ number, description, status }) => (
        <li key={number} className="list-row top">
          <Mark {...stepLook(task, status)} />
          <div className="grow stack tight">
            <Markdown text={description} />
            {conformance && (
              <div className="row wrap">
                {conformance.steps[number - 1]?.files.map(({ path, action, changed }, index) => (
                  <span key={index} className="file-chip">
                    <Mark {...FILE_LOOKS[action]} />
                    <Path path={path} />
                    {!changed && <span className="mark tone-warn">untouched</span>}
                  </span>
                ))}
              </div>
            )}
          </div>
        </li>
      ))}
    </ol>
  );
}

export function TaskOverview({ task }: { task: Task }) {
  const checkedAt = task.commit === task.base_commit ? "" : `, checked at ${shortCommit(task.commit)}`;
  const addedTo = task.pr_number == null ? "the kept work" : "the same pull request";
  return (
    <Loaded query={useProgress(task)}>
      {({ checklist, checks, conformance, runs, usage, verify, verify_replaced, repository_verify }) => (
        <div className="task-overview">
          <div className="stack loose">
            <Section title="Checklist" actions={<StepMeter task={task} />}>
              <Steps task={task} checklist={checklist} conformance={conformance} />
            </Section>
            {checks.length > 0 && <CheckList task={task} checks={checks} />}
            <VerifyCommands task={task} commands={verify} required={repository_verify} replaced={verify_replaced} />
            {conformance?.proof && <ProofReport task={task} proof={conformance.proof} />}
            {conformance && <ConformanceReport report={conformance} />}
            {runs.length > 0 && <RunList runs={runs} />}
            {task.actions.includes("follow_up") && (
              <Section title="Ask for more">
                <ReplyForm
                  place={`follow-up:${task.id}`}
                  label="Follow-up"
                  placeholder={`Describe a further change. A new run adds it to ${addedTo}.`}
                  submit="Send follow-up"
                  send={(text, clientId) => actOnTask(task.id, { action: "follow_up", text, clientId })}
                />
              </Section>
            )}
          </div>
          <div className="stack loose">
            <Section title="Details">
              <Facts
                of={{
                  Repository: task.repo,
                  Base: `${task.base_branch} at ${shortCommit(task.base_commit)}`,
                  Branch: <code>{task.branch}</code>,
                  Head: task.head_commit && shortCommit(task.head_commit),
                  Plan: `Revision ${task.revision}${checkedAt}`,
                  Repairs: task.repairs > 0 && task.repairs,
                  Approved: <Ago time={task.created_at} />,
                }}
              />
            </Section>
            <Implementers task={task} runs={runs} />
            <Section title="Usage">
              <UsageFacts usage={usage} />
            </Section>
          </div>
        </div>
      )}
    </Loaded>
  );
}
