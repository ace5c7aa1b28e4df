import { useMutation } from "@tanstack/react-query";
import { ArrowUp, Check } from "lucide-react";
import type { Task } from "../api/types";
import { Button, IconButton } from "../ui/Button";
import { hasKeyboard } from "../ui/hasKeyboard";
import { ErrorNote } from "../ui/Note";
import { TextArea } from "../ui/TextArea";
import { useDraft } from "../ui/useDraft";
import { takesSteering } from "./standing";
import { actOnTask } from "./taskActions";

function Unsent({ text, onDelete }: { text: string; onDelete: () => void }) {
  return (
    <div className="card earlier-draft stack tight" role="group" aria-label="Unsent message">
      <p className="muted small">You wrote this for the implementer, and the task ended before it was sent.</p>
      <blockquote className="verbatim">{text}</blockquote>
      <div className="row">
        <Button onClick={onDelete}>Delete</Button>
      </div>
    </div>
  );
}

/** A word to the implementer while it works. The box outlasts the run for as long as it holds a draft. */
export function SteerBox({ task }: { task: Task }) {
  const [text, setText] = useDraft(`steer:${task.id}`);
  const steer = useMutation({
    mutationFn: (said: string) => actOnTask(task.id, { action: "steer", text: said }),
    // More may have been typed while it was on its way.
    onSuccess: (_, said) => setText(text.trimStart().startsWith(said) ? text.replace(said, "").trimStart() : text),
  });
  const isRunning = task.actions.includes("steer");
  if (!isRunning && !text) return null;
  if (!takesSteering(task)) return <Unsent text={text} onDelete={() => setText("")} />;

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
            submitOnEnter={hasKeyboard}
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
