import type { Task } from "../api/types";
import { Note } from "../ui/Note";

const NAMED_FILES = 5;

function fileList(paths: string[]): string {
  const named = paths.slice(0, NAMED_FILES).map((path) => `\`${path}\``);
  const more = paths.length - named.length;
  return new Intl.ListFormat("en").format(more > 0 ? [...named, `${more} more`] : named);
}

function conflict({ branch_state, conflicts, checks, base_branch, actions }: Task): string | null {
  const base = `\`${base_branch}\``;
  if (branch_state === "conflict") {
    const remedy = actions.includes("update") ? " Update the branch, and a run resolves that." : "";
    return `The branch conflicts with ${base} in ${fileList(conflicts)}.${remedy}`;
  }
  if (checks !== "conflict") return null;
  // Only the forge sees this one, so there are no files to name.
  return `The branch conflicts with ${base}, so its checks cannot run. Merge ${base} into it, and resolve the conflict.`;
}

/** What stands between a task's branch and its base. */
export function BranchNotes({ task }: { task: Task }) {
  const conflicting = conflict(task);
  return (
    <>
      {task.forge_refusal && <Note level="error" text={task.forge_refusal} />}
      {conflicting && <Note level="warning" text={conflicting} />}
    </>
  );
}
