import type { Task } from "../api/types";
import { Badge } from "../ui/Badge";
import { proofLook } from "./looks";
import { isFinished } from "./standing";
import { useFailedProof } from "./useFailedProof";

export function ProofBadge({ task }: { task: Task }) {
  const error = useFailedProof(task)?.error;
  return task.proof && !isFinished(task) && <Badge {...proofLook(task, { state: task.proof, error })} />;
}
