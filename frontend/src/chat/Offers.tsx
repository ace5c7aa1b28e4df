import { Link } from "wouter";
import type { EventOf, Session } from "../api/types";
import { ApproveButtons } from "../plan/ApproveButtons";
import { allows, useTaskAction } from "../tasks/taskActions";
import { useTask } from "../tasks/taskQueries";
import { Button } from "../ui/Button";
import { ErrorNote } from "../ui/Note";

export function ApprovalOffer({ revision, session }: { revision: number; session: Session | undefined }) {
  const open = session?.phase === "planning" && session.revision === revision;
  return (
    <section className="card padded stack tight" aria-label="Approval needed">
      <p className={open ? "" : "muted"}>
        That message did not count as approval of revision {revision}.{open && " To approve it, use a button."}
      </p>
      {open && <ApproveButtons sessionId={session.id} revision={revision} />}
    </section>
  );
}

const ACTIONS = {
  start: "Start the task",
  answer: "Send this answer",
  follow_up: "Send this follow-up",
  retry: "Retry the task",
  cancel: "Cancel the task",
};

export function ActionOffer({ offer }: { offer: EventOf<"action_offered"> }) {
  // The task may belong to another conversation, so this one's events cannot tell its state.
  const task = useTask(offer.task_id).data;
  const act = useTaskAction(offer.task_id);
  const open = task && allows(task, offer.action) && !act.isSuccess;
  return (
    <section className="card padded stack tight" aria-label="Suggested action">
      <Link href={`/tasks/${offer.task_id}`}>{task?.title ?? "The task"}</Link>
      {offer.text && <blockquote className="verbatim">{offer.text}</blockquote>}
      <ErrorNote error={act.error} />
      <div className="row">
        <Button
          variant={offer.action === "cancel" ? "danger" : "primary"}
          disabled={!open}
          busy={act.isPending}
          onClick={() => act.mutate({ action: offer.action, text: offer.text ?? "" })}
        >
          {ACTIONS[offer.action]}
        </Button>
      </div>
    </section>
  );
}
