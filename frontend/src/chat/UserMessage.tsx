import { Clock, MessageSquare } from "lucide-react";
import type { StepRef } from "../api/types";
import { Button } from "../ui/Button";
import { Note } from "../ui/Note";
import { forget, resend, type Outgoing } from "./outbox";

export function UserMessage({ text, about }: { text: string; about?: StepRef | null }) {
  return (
    <article className="user-message" aria-label="You">
      {about && (
        <p className="row muted small">
          <MessageSquare />
          On step {about.step} of revision {about.revision}
        </p>
      )}
      <p className="verbatim">{text}</p>
    </article>
  );
}

export function OutgoingMessage({ message, onEdit }: { message: Outgoing; onEdit: (text: string) => void }) {
  const { clientId, text, state, error } = message;
  const edit = () => {
    forget(clientId);
    onEdit(text);
  };
  return (
    <div className="stack tight">
      <UserMessage text={text} />
      {state === "waiting" && (
        <p className="row end muted small" role="status">
          <Clock />
          Not sent yet. It is kept here, and goes out when the server answers.
        </p>
      )}
      {state === "refused" && (
        <Note level="error" text={`This message was not sent. ${error ?? ""}`}>
          <Button onClick={edit}>Edit</Button>
          <Button onClick={() => resend(clientId)}>Send again</Button>
        </Note>
      )}
    </div>
  );
}
