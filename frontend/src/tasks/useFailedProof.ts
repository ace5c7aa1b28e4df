import { useQuery } from "@tanstack/react-query";
import type { Proof, Task } from "../api/types";
import { progressQuery } from "./taskQueries";

/** A task bears only its proof's state, which does not tell a failed command from a failed set-up or sandbox. */
export function useFailedProof(task: Task): Proof | undefined {
  const failed = task.proof === "failed" || task.proof === "fails_on_base";
  const proof = useQuery({ ...progressQuery(task), enabled: failed }).data?.conformance?.proof;
  return failed && proof && proof.state === task.proof ? proof : undefined;
}
