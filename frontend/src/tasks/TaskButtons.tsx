import { GitCompareArrows, Play, RotateCw, Shield } from "lucide-react";
import { useState } from "react";
import { AgentPicker } from "../agents/AgentPicker";
import { useAgentChoice } from "../agents/useAgentChoice";
import type { Task } from "../api/types";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { ErrorNote } from "../ui/Note";
import { ConfirmDiscard } from "./Leftovers";
import { MergeButton } from "./MergeButton";
import { actOnTask, takesAgent, useTaskAction } from "./taskActions";

const RUNS = {
  start: { label: "Start", icon: Play, variant: "primary" },
  retry: { label: "Retry", icon: RotateCw, variant: "primary" },
  prove: { label: "Prove again", icon: Shield, variant: "default" },
  update: { label: "Update branch", icon: GitCompareArrows, variant: "default" },
} as const;

export function RunButton({ task, action }: { task: Task; action: keyof typeof RUNS }) {
  const act = useTaskAction(task.id);
  const { change } = useAgentChoice(task);
  const agent = takesAgent(action) ? change : undefined;
  const { label, icon } = RUNS[action];
  // A branch in conflict has no other way on.
  const variant = action === "update" && task.branch_state === "conflict" ? "primary" : RUNS[action].variant;
  return (
    <>
      <Button variant={variant} icon={icon} busy={act.isPending} onClick={() => act.mutate({ action, agent })}>
        {agent ? `${label} with ${agent}` : label}
      </Button>
      <ErrorNote error={act.error} />
    </>
  );
}

export function TaskButtons({ task }: { task: Task }) {
  const [confirming, setConfirming] = useState<"discard" | "cancel" | null>(null);
  const close = () => setConfirming(null);
  const choice = useAgentChoice(task);
  const { actions } = task;
  const closed = task.from_issue
    ? `the pull request is closed. Issue #${task.issue_number} stays open`
    : "the issue and the pull request are closed";
  return (
    <div className="row wrap task-buttons">
      {actions.some(takesAgent) && <AgentPicker choice={choice} />}
      {actions.includes("start") && <RunButton task={task} action="start" />}
      {actions.includes("retry") && <RunButton task={task} action="retry" />}
      <MergeButton task={task} />
      {actions.includes("update") && <RunButton task={task} action="update" />}
      {actions.includes("prove") && <RunButton task={task} action="prove" />}
      {actions.includes("discard") && <Button onClick={() => setConfirming("discard")}>Discard</Button>}
      {actions.includes("cancel") && <Button onClick={() => setConfirming("cancel")}>Cancel task</Button>}
      {confirming === "discard" && <ConfirmDiscard task={task} onClose={close} />}
      {confirming === "cancel" && (
        <Confirm
          title="Cancel this task?"
          text={`Any run is stopped, and ${closed}. A cancelled task cannot be started again.`}
          confirm="Cancel task"
          action={() => actOnTask(task.id, { action: "cancel" })}
          onClose={close}
        />
      )}
    </div>
  );
}
