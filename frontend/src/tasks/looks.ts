import {
  Ban,
  Circle,
  CircleCheck,
  CircleDashed,
  CircleDot,
  CircleHelp,
  CircleMinus,
  CircleX,
  Clock,
  GitCompareArrows,
  GitMerge,
  GitPullRequest,
  LoaderCircle,
  ShieldAlert,
  ShieldCheck,
  ShieldEllipsis,
  ShieldOff,
  ShieldX,
  TriangleAlert,
} from "lucide-react";
import type {
  BranchAction,
  BranchState,
  ChecksState,
  NamedCheck,
  Proof,
  ProofState,
  StepStatus,
  Task,
  TaskStatus,
} from "../api/types";
import type { Look } from "../ui/Badge";
import { isFinished } from "./standing";

const UNFINISHED: Look = { label: "Not finished", tone: "neutral", icon: CircleMinus };

export const TASK_LOOKS: Record<TaskStatus, Look> = {
  ready_to_implement: { label: "Ready to implement", tone: "neutral", icon: CircleDot },
  implementing: { label: "Implementing", tone: "accent", icon: LoaderCircle },
  waiting_input: { label: "Waits for an answer", tone: "warn", icon: CircleHelp },
  under_review: { label: "Under review", tone: "good", icon: GitPullRequest },
  completed: { label: "Merged", tone: "accent", icon: GitMerge },
  failed: { label: "Failed", tone: "bad", icon: CircleX },
  cancelled: { label: "Cancelled", tone: "neutral", icon: Ban },
};

/** A task's status, as it concerns the caller. */
export function taskLook({ status, actions }: Task): Look {
  const look = TASK_LOOKS[status];
  return status === "waiting_input" && actions.includes("answer") ? { ...look, label: "Needs your answer" } : look;
}

const CHECKS_LOOKS: Record<ChecksState, Look> = {
  pending: { label: "Checks pending", tone: "warn", icon: Clock },
  passed: { label: "Checks pass", tone: "good", icon: CircleCheck },
  failed: { label: "Checks fail", tone: "bad", icon: CircleX },
  fails_on_base: { label: "Checks fail on the base too", tone: "warn", icon: CircleX },
  inconclusive: { label: "Checks inconclusive", tone: "warn", icon: CircleDashed },
  conflict: { label: "Conflicts with the base", tone: "warn", icon: TriangleAlert },
  none: { label: "No checks", tone: "neutral", icon: CircleMinus },
};

/** None once nobody follows the checks, or where the branch's own state says the same. */
export function checksLook(task: Task): Look | null {
  const { checks, branch_state } = task;
  if (!checks || isFinished(task)) return null;
  return checks === "conflict" && branch_state === "conflict" ? null : CHECKS_LOOKS[checks];
}

const CHECK_LOOKS: Record<NamedCheck["result"], Look> = {
  running: { label: "Running", tone: "warn", icon: Clock },
  passed: { label: "Passed", tone: "good", icon: CircleCheck },
  failed: { label: "Failed", tone: "bad", icon: CircleX },
  undecided: { label: "No result", tone: "warn", icon: CircleDashed },
};

export function checkLook(task: Task, result: NamedCheck["result"]): Look {
  const isCutShort = result === "running" && isFinished(task);
  return isCutShort ? { ...UNFINISHED, label: "Not finished when the task ended" } : CHECK_LOOKS[result];
}

export const BRANCH_LOOKS: Record<Exclude<BranchState, "current">, Look> = {
  behind: { label: "Behind the base", tone: "warn", icon: GitCompareArrows },
  conflict: CHECKS_LOOKS.conflict,
};

export const BRANCH_ACTION_LOOKS: Record<BranchAction, Look> = {
  update: { label: "Updating the branch", tone: "accent", icon: LoaderCircle },
  merge: { label: "Merging", tone: "accent", icon: LoaderCircle },
};

const PROOF_LOOKS: Record<ProofState, Look> = {
  pending: { label: "Proof pending", tone: "warn", icon: ShieldEllipsis },
  passed: { label: "Proof passed", tone: "good", icon: ShieldCheck },
  failed: { label: "Proof failed", tone: "bad", icon: ShieldX },
  fails_on_base: { label: "Proof fails on the base too", tone: "warn", icon: ShieldAlert },
};

export function proofLook(task: Task, { state, error }: Pick<Proof, "state" | "error">): Look {
  if (error) return { label: "Proof could not be run", tone: "warn", icon: ShieldOff };
  if (state === "pending" && isFinished(task)) return { label: "Not proved", tone: "neutral", icon: ShieldOff };
  return PROOF_LOOKS[state];
}

export function exitLook(code: number | null | undefined): Look {
  if (code == null) return { label: "No result", tone: "warn", icon: CircleDashed };
  if (code === 0) return { label: "Passed", tone: "good", icon: CircleCheck };
  return { label: "Failed", tone: "bad", icon: CircleX };
}

const STEP_LOOKS: Record<StepStatus, Look> = {
  pending: { label: "Pending", tone: "neutral", icon: Circle },
  in_progress: { label: "In progress", tone: "accent", icon: CircleDot },
  completed: { label: "Completed", tone: "good", icon: CircleCheck },
};

export function stepLook(task: Task, status: StepStatus): Look {
  return status !== "completed" && isFinished(task) ? UNFINISHED : STEP_LOOKS[status];
}
