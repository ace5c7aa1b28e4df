import type { Plan, Step } from "../api/types";
import { useDraftOf } from "../ui/useDraft";

export interface EditedStep extends Required<Step> {
  /** Stays the same through moves and revisions. */
  id: string;
  /** Its number in the revision that is edited; null if that does not have it. */
  origin: number | null;
}

export type PlanField = "title" | "summary" | "risks" | "verify";
export type StepField = "description" | "files" | "evidence";

/** What the edit and a newer revision changed in different ways. The edit holds its own version until its writer chooses. */
export type Clash =
  | { on: PlanField; step?: undefined }
  | { on: "order"; step?: undefined }
  | { on: StepField; step: string }
  /** One removed the step, and the other changed it. It is in the edit meanwhile. */
  | { on: "removal"; step: string };

export interface Edit extends Required<Plan> {
  /** The revision that is edited. */
  base: number;
  steps: EditedStep[];
  clashes: Clash[];
}

/** The user's unsaved edit of a session's plan. */
export function useKeptEdit(sessionId: string) {
  return useDraftOf<Edit>(`edit:${sessionId}`);
}
