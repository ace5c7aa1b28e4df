import type { JobRecord } from "../api/types";

/** Whose work a job is, in one line. Empty for one that is nobody's. */
export function ownerOf({ about: { user, title, repo } }: JobRecord): string {
  return [user, title ?? repo].filter(Boolean).join(" · ");
}

export function nameOf(job: JobRecord): string {
  const owner = ownerOf(job);
  return owner ? `${job.kind} (${owner})` : job.kind;
}
