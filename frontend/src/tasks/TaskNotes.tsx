import type { Task } from "../api/types";
import { useWithoutMarks } from "../text/useRenderer";
import { Note } from "../ui/Note";
import { BranchNotes } from "./BranchNotes";
import { UndecidedChecks } from "./Checks";
import { Leftovers } from "./Leftovers";
import { isFinished } from "./standing";
import { TaskQuestion } from "./TaskQuestion";
import { useFailedProof } from "./useFailedProof";

/** It may quote the model. */
function NoteOfRun({ level, text }: { level: "info" | "error"; text: string }) {
  return <Note level={level} text={useWithoutMarks(text)} />;
}

function FailedVerify({ commands }: { commands: string[] }) {
  const failing = commands.length === 1 ? "this verify command fails" : "these verify commands fail";
  return (
    <Note level="warning" text={`The pull request is not ready to merge, because ${failing}:`}>
      <ul className="note-items">
        {commands.map((command, index) => (
          <li key={index}>
            <code className="verbatim">{command}</code>
          </li>
        ))}
      </ul>
    </Note>
  );
}

/** For a proof that never reached the verify commands, and so names none as failing. */
function ProofNote({ task }: { task: Task }) {
  const proof = useFailedProof(task);
  if (!proof?.error && !proof?.setup) return null;
  const cause = proof.error ? "the sandbox gave no result" : "the set-up fails in a fresh sandbox";
  return <Note level="warning" text={`Nothing is proved, because ${cause}.`} />;
}

function UnreadChecks({ task: { unread_checks } }: { task: Task }) {
  const text = `The forge's token cannot read ${unread_checks.join(", or ")}. See those on the pull request.`;
  return unread_checks.length > 0 && <Note level="info" text={text} />;
}

/** What a task has to tell its owner, with what needs them first. */
export function TaskNotes({ task }: { task: Task }) {
  const { status, error, note, question, failed_verify } = task;
  const finished = isFinished(task);
  return (
    <>
      {error && <NoteOfRun level={status === "failed" ? "error" : "info"} text={error} />}
      <TaskQuestion task={task} />
      {!finished && <BranchNotes task={task} />}
      {failed_verify.length > 0 && !finished && <FailedVerify commands={failed_verify} />}
      {!finished && <ProofNote task={task} />}
      {!finished && <UndecidedChecks task={task} />}
      {!finished && <UnreadChecks task={task} />}
      {note && <NoteOfRun level="info" text={note} />}
      {status !== "implementing" && question?.kind !== "scope" && !finished && <Leftovers task={task} />}
    </>
  );
}
