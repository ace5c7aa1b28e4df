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
  GitMerge,
  GitPullRequest,
  LoaderCircle,
  TriangleAlert,
} from "lucide-react";
import type { ChecksState, StepStatus, TaskStatus } from "../api/types";
import type { Look } from "../ui/Badge";

export const TASK_LOOKS: Record<TaskStatus, Look> = {
  ready_to_implement: { label: "Ready to implement", tone: "neutral", icon: CircleDot },
  implementing: { label: "Implementing", tone: "accent", icon: LoaderCircle },
  waiting_input: { label: "Needs your answer", tone: "warn", icon: CircleHelp },
  under_review: { label: "Under review", tone: "good", icon: GitPullRequest },
  completed: { label: "Merged", tone: "accent", icon: GitMerge },
  failed: { label: "Failed", tone: "bad", icon: CircleX },
  cancelled: { label: "Cancelled", tone: "neutral", icon: Ban },
};

export const CHECKS_LOOKS: Record<ChecksState, Look> = {
  pending: { label: "Checks pending", tone: "warn", icon: Clock },
  passed: { label: "Checks pass", tone: "good", icon: CircleCheck },
  failed: { label: "Checks fail", tone: "bad", icon: CircleX },
  fails_on_base: { label: "Checks fail on the base too", tone: "warn", icon: CircleX },
  inconclusive: { label: "Checks inconclusive", tone: "warn", icon: CircleDashed },
  conflict: { label: "Conflicts with the base", tone: "warn", icon: TriangleAlert },
  none: { label: "No checks", tone: "neutral", icon: CircleMinus },
};

export const STEP_LOOKS: Record<StepStatus, Look> = {
  pending: { label: "Pending", tone: "neutral", icon: Circle },
  in_progress: { label: "In progress", tone: "accent", icon: CircleDot },
  completed: { label: "Completed", tone: "good", icon: CircleCheck },
};
