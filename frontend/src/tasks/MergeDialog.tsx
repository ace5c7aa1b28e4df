import { GitMerge } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { hasCode } from "../api/client";
import type { MergeMethod, Task } from "../api/types";
import { shortCommit } from "../text/format";
import { Button } from "../ui/Button";
import { Modal } from "../ui/Modal";
import { ErrorNote, Note } from "../ui/Note";
import { mergeDoubts } from "./mergeDoubts";
import { MergeMethods } from "./MergeMethods";
import { useTaskAction } from "./taskActions";

interface Props {
  task: Task;
  /** The head that was on screen when the user asked. No other is merged, whatever the task has come to since. */
  commit: string;
  onClose: () => void;
}

function Moved({ task, commit, onClose }: Props) {
  const head =
    task.head_commit && task.head_commit !== commit ? `\`${shortCommit(task.head_commit)}\`` : "another commit";
  return (
    <Note level="error" text={`Nothing was merged: the pull request has moved on to ${head}. Look at it first.`}>
      <Link className="button" href={`/tasks/${task.id}?tab=changes`} onClick={onClose}>
        See the changes
      </Link>
    </Note>
  );
}

export default function MergeDialog({ task, commit, onClose }: Props) {
  const merge = useTaskAction(task.id, onClose);
  const [picked, setPicked] = useState<MergeMethod>();
  const method = task.merge_methods.find((allowed) => allowed === picked) ?? task.merge_methods[0];

  const hasMoved = task.head_commit !== commit || hasCode(merge.error, "stale_commit");
  const isOffered = task.actions.includes("merge") || merge.isPending || merge.isSuccess;
  const doubts = mergeDoubts(task);

  const caution = () => {
    if (hasMoved) return <Moved task={task} commit={commit} onClose={onClose} />;
    if (!isOffered) return <Note level="error" text="The task has changed, and cannot be merged as it is now." />;
    return (
      <>
        {doubts.length > 0 && <Note level="warning" text={doubts.join("\n")} />}
        <ErrorNote error={merge.error} />
      </>
    );
  };

  return (
    <Modal title={`Merge pull request #${task.pr_number ?? ""}?`} onClose={onClose}>
      <div className="stack padded">
        <p>
          This merges commit <code title={commit}>{shortCommit(commit)}</code> into <code>{task.base_branch}</code> of{" "}
          <b>{task.repo}</b>, and closes issue #{task.issue_number}.
        </p>
        <MergeMethods allowed={task.merge_methods} value={method} onChange={setPicked} />
        {caution()}
        <div className="row end">
          <Button onClick={onClose}>Not now</Button>
          <Button
            variant="primary"
            icon={GitMerge}
            disabled={hasMoved || !isOffered}
            busy={merge.isPending}
            onClick={() => merge.mutate({ action: "merge", commit, method })}
          >
            Merge {shortCommit(commit)}
            {doubts.length > 0 && !hasMoved && " anyway"}
          </Button>
        </div>
      </div>
    </Modal>
  );
}
