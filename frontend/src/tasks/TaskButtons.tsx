import { Play, RotateCw, Shield } from "lucide-react";
import { useState } from "react";
import type { Task } from "../api/types";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { ErrorNote } from "../ui/Note";
import { ConfirmDiscard } from "./Leftovers";
import { actOnTask, useTaskAction } from "./taskActions";

const RUNS = {
  start: { label: "Start", icon: Play, variant: "primary" },
  retry: { label: "Retry", icon: RotateCw, variant: "primary" },
  prove: { label: "Prove again", icon: Shield, variant: "default" },
} as const;

export function RunButton({ taskId, action }: { taskId: string; action: keyof typeof RUNS }) {
  const act = useTaskAction(taskId);
  const { label, icon, variant } = RUNS[action];
  return (
    <>
      <Button variant={variant} icon={icon} busy={act.isPending} onClick={() => act.mutate({ action })}>
        {label}
      </Button>
      <ErrorNote error={act.error} />
    </>
  );
}

export function TaskButtons({ task }: { task: Task }) {
  const [confirming, setConfirming] = useState<"discard" | "cancel" | null>(null);
  const close = () => setConfirming(null);
  const { actions } = task;
  return (
    <div className="row wrap task-buttons">
      {actions.includes("start") && <RunButton taskId={task.id} action="start" />}
      {actions.includes("retry") && <RunButton taskId={task.id} action="retry" />}
      {actions.includes("prove") && <RunButton taskId={task.id} action="prove" />}
      {actions.includes("discard") && <Button onClick={() => setConfirming("discard")}>Discard</Button>}
      {actions.includes("cancel") && <Button onClick={() => setConfirming("cancel")}>Cancel task</Button>}
      {confirming === "discard" && <ConfirmDiscard task={task} onClose={close} />}
      {confirming === "cancel" && (
        <Confirm
          title="Cancel this task?"
          text="Any run is stopped, and the issue and the pull request are closed. A cancelled task cannot be started again."
          confirm="Cancel task"
          action={() => actOnTask(task.id, { action: "cancel" })}
          onClose={close}
        />
      )}
    </div>
  );
}
