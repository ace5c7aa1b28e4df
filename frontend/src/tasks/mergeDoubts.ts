import type { ChecksState, ProofState, Task } from "../api/types";

const CHECKS: Record<ChecksState, string | null> = {
  pending: "Its checks have not finished.",
  failed: "Its checks fail.",
  fails_on_base: "Its checks fail, as they do on the base.",
  inconclusive: "Its checks gave no result.",
  conflict: "The forge reports a conflict, so its checks have not run.",
  passed: null,
  none: null,
};

const PROOFS: Record<ProofState, string | null> = {
  pending: "Its proof has not finished.",
  failed: "Its proof has not passed.",
  fails_on_base: "Its proof fails, as it does on the base.",
  passed: null,
};

/** Why one might not want to merge yet, as sentences. */
export function mergeDoubts({ checks, proof, branch_state, base_branch, kept_work, open_requests }: Task): string[] {
  const doubts = [
    CHECKS[checks ?? "pending"],
    proof && PROOFS[proof],
    branch_state === "behind" && `It is behind \`${base_branch}\`, and was not checked with what is new there.`,
    kept_work && "The task has kept work, which is not in this commit.",
    open_requests > 0 && "Not every request has been answered.",
  ];
  return doubts.filter((doubt) => typeof doubt === "string");
}
