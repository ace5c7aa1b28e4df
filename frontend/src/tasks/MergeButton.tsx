import { GitMerge } from "lucide-react";
import { lazy, useState } from "react";
import type { Task } from "../api/types";
import { Button } from "../ui/Button";
import { Deferred } from "../ui/Deferred";
import { mergeDoubts } from "./mergeDoubts";

const MergeDialog = lazy(() => import("./MergeDialog"));

/** It stays mounted while no merge is offered, so that an open dialog can say why. */
export function MergeButton({ task }: { task: Task }) {
  const [seen, setSeen] = useState<string | null>(null);
  const variant = mergeDoubts(task).length === 0 ? "primary" : "default";
  return (
    <>
      {task.actions.includes("merge") && (
        <Button variant={variant} icon={GitMerge} onClick={() => setSeen(task.head_commit ?? null)}>
          Merge
        </Button>
      )}
      {seen && (
        <Deferred>
          <MergeDialog task={task} commit={seen} onClose={() => setSeen(null)} />
        </Deferred>
      )}
    </>
  );
}
