import type { JobState } from "../api/types";
import type { Tone } from "../ui/Badge";

/** `meaning` is for the states whose name does not say what is left to do. */
export const JOB_LOOKS: Record<JobState, { tone: Tone; meaning?: string }> = {
  queued: { tone: "neutral" },
  running: { tone: "accent" },
  done: { tone: "good" },
  failed: { tone: "bad", meaning: "It reported this failure to its user, who can try again. Nothing is needed here." },
  dead: { tone: "bad" },
  retried: { tone: "neutral", meaning: "It died, and a new job has taken up its work." },
  solved: { tone: "neutral", meaning: "It died, but its work is no longer needed." },
  discarded: { tone: "neutral" },
};
