import { useMutation } from "@tanstack/react-query";
import { ArrowUp, Check } from "lucide-react";
import type { Task } from "../api/types";
import { IconButton } from "../ui/Button";
import { ErrorNote } from "../ui/Note";
import { TextArea } from "../ui/TextArea";
import { Unsent } from "../ui/Unsent";
import { afterSending, useDraft } from "../ui/useDraft";
import { useSendOnce } from "../ui/useSendOnce";
import { takesSteering } from "./standing";
import { actOnTask } from "./taskActions";

/** A word to the implementer while it works. The box outlasts the run for as long as it holds a draft. */
export function SteerBox({ task }: { task: Task }) {
  const place = `steer:${task.id}`;
  const [text, setText] = useDraft(place);
  const steer = useMutation({
    mutationFn: useSendOnce(place, (said, clientId) => actOnTask(task.id, { action: "steer", text: said, clientId })),
    onSuccess: (_, said) => setText((typed) => afterSending(said, typed)),
  });
  const isRunning = task.actions.includes("steer");
  if (!isRunning && !text) return null;
  if (!takesSteering(task)) {
    const why = "You wrote this for the implementer, and the task ended before it was sent.";
    return <Unsent label="Unsent message" why={why} text={text} onDelete={() => setText("")} />;
  }

  return (
    <form
      className="stack tight"
      aria-label="Steer"
      onSubmit={(event) => {
        event.preventDefault();
        if (text.trim() && !steer.isPending) steer.mutate(text.trim());
      }}
    >
      <div className="composer-box">
        <div className="composer-line">
          <TextArea
            aria-label="Tell the implementer"
            placeholder="Tell the implementer something"
            rows={1}
            submitOnEnter
            value={text}
            onChange={setText}
          />
          <IconButton
            label={isRunning ? "Send to the implementer" : "Send as a follow-up"}
            type="submit"
            variant="primary"
            icon={ArrowUp}
            disabled={!text.trim()}
            busy={steer.isPending}
          />
        </div>
      </div>
      <ErrorNote error={steer.error} />
      <p className="steer-hint muted small" role="status">
        {steer.isSuccess && !text ? (
          <>
            <Check className="mark tone-good" />
            Sent. The log shows when the implementer has it.
          </>
        ) : (
          hint(task)
        )}
      </p>
    </form>
  );
}

function hint({ status }: Task): string {
  if (status === "implementing") return "It reads your message before its next step.";
  if (status === "waiting_input") return "The run has stopped to ask. This goes to the next run, with your answer.";
  return "The run has ended, so this will be sent as a follow-up.";
}
