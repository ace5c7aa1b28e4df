import { useState } from "react";
import { Link } from "wouter";
import { AgentPicker } from "../agents/AgentPicker";
import { useAgentChoice } from "../agents/useAgentChoice";
import type { EventOf, Task, TaskAction } from "../api/types";
import { ConfirmDiscard } from "../tasks/Leftovers";
import { takesAgent, useTaskAction, type Command } from "../tasks/taskActions";
import { useTask } from "../tasks/taskQueries";
import { Button } from "../ui/Button";
import { ErrorNote } from "../ui/Note";

type Offer = EventOf<"action_offered">;

const BUTTONS: Record<Exclude<TaskAction, "verify" | "merge">, { label: string; variant: "primary" | "danger" }> = {
  start: { label: "Start the task", variant: "primary" },
  answer: { label: "Send this answer", variant: "primary" },
  follow_up: { label: "Send this follow-up", variant: "primary" },
  steer: { label: "Tell the implementer", variant: "primary" },
  update: { label: "Update the branch", variant: "primary" },
  retry: { label: "Retry the task", variant: "primary" },
  prove: { label: "Prove again", variant: "primary" },
  discard: { label: "Discard what was not pushed", variant: "danger" },
  cancel: { label: "Cancel the task", variant: "danger" },
};

/** What the offer's button would send, or null if the task has moved on. */
function commandOf({ action, text, question_id }: Offer, task: Task, agent: string | undefined): Command | null {
  if (action === "verify" || action === "merge" || !task.actions.includes(action)) return null;
  if (action === "follow_up" || action === "steer") return { action, text: text ?? "" };
  if (takesAgent(action)) return { action, agent };
  if (action !== "answer") return { action };
  return question_id && question_id === task.question?.id
    ? { action, text: text ?? "", questionId: question_id }
    : null;
}

/** `number` counts the thread's offers from 1, and sets their names apart. */
export function ActionOffer({ offer, number }: { offer: Offer; number: number }) {
  // The task may belong to another conversation, so this one's events cannot tell its state.
  const task = useTask(offer.task_id).data;
  const act = useTaskAction(offer.task_id);
  const choice = useAgentChoice(task);
  const [confirming, setConfirming] = useState(false);
  // The server offers no button for these: they are done on the task.
  if (offer.action === "verify" || offer.action === "merge") return null;

  const command = task && !act.isSuccess ? commandOf(offer, task, choice.change) : null;
  const { label, variant } = BUTTONS[offer.action];
  const repeat = number > 1 ? ` (${number})` : "";
  const press = () => {
    if (command?.action === "discard") setConfirming(true);
    else if (command) act.mutate(command);
  };
  return (
    <section className="card padded stack tight" aria-label={`Suggested action${repeat}`}>
      <Link href={`/tasks/${offer.task_id}`}>{task?.title ?? "The task"}</Link>
      {offer.text && <blockquote className="verbatim">{offer.text}</blockquote>}
      <ErrorNote error={act.error} />
      <div className="row wrap">
        {command && takesAgent(command.action) && <AgentPicker choice={choice} />}
        <Button aria-label={label + repeat} variant={variant} disabled={!command} busy={act.isPending} onClick={press}>
          {label}
        </Button>
        {offer.action === "steer" && task && !task.actions.includes("steer") && (
          <span className="muted small">The run has ended.</span>
        )}
        {offer.question_id && task?.question && offer.question_id !== task.question.id && (
          <span className="muted small">This was for an earlier question.</span>
        )}
      </div>
      {confirming && task && <ConfirmDiscard task={task} onClose={() => setConfirming(false)} />}
    </section>
  );
}
