import { Play, RotateCw } from "lucide-react";
import { useState } from "react";
import type { Task } from "../api/types";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { ErrorNote } from "../ui/Note";
import { actOnTask, allows, useTaskAction } from "./taskActions";

const RUNS = { start: { label: "Start", icon: Play }, retry: { label: "Retry", icon: RotateCw } };

export function RunButton({ taskId, action }: { taskId: string; action: keyof typeof RUNS }) {
  const act = useTaskAction(taskId);
  const { label, icon } = RUNS[action];
  return (
    <>
      <Button variant="primary" icon={icon} busy={act.isPending} onClick={() => act.mutate({ action })}>
        {label}
      </Button>
      <ErrorNote error={act.error} />
    </>
  );
}

export function TaskButtons({ task }: { task: Task }) {
  const [cancelling, setCancelling] = useState(false);
  if (!allows(task, "cancel")) return null;
  return (
    <div className="row wrap task-buttons">
      {allows(task, "start") && <RunButton taskId={task.id} action="start" />}
      {allows(task, "retry") && <RunButton taskId={task.id} action="retry" />}
      <Button onClick={() => setCancelling(true)}>Cancel task</Button>
      {cancelling && (
        <Confirm
          title="Cancel this task?"
          text="Any run is stopped, and the issue and the pull request are closed. A cancelled task cannot be started again."
          confirm="Cancel task"
          action={() => actOnTask(task.id, "cancel")}
          onClose={() => setCancelling(false)}
        />
      )}
    </div>
  );
}
