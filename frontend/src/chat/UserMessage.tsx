import { Clock, MessageSquare } from "lucide-react";
import type { ReactNode } from "react";
import type { StepRef } from "../api/types";
import type { Picked } from "../attachments/picked";
import { PickedFiles } from "../attachments/PickedFiles";
import { Button, Spinner } from "../ui/Button";
import { Note } from "../ui/Note";
import { EachSubject } from "../ui/Subject";
import { resend, takeBack, type Outgoing } from "./outbox";

interface Props {
  text: string;
  about?: StepRef | null;
  /** Who wrote it, if not the user. */
  author?: string;
  /** Its files. */
  children: ReactNode;
}

export function UserMessage({ text, about, author, children }: Props) {
  return (
    <article className={`user-message ${author ? "theirs" : ""}`} aria-label={author ?? "You"}>
      {author && <b className="small">{author}</b>}
      {about && (
        <p className="row muted small">
          <MessageSquare />
          On step {about.step} of revision {about.revision}
        </p>
      )}
      {text && <p className="verbatim">{text}</p>}
      {children}
    </article>
  );
}

/** How much of a message goes into the names of its buttons. */
const NAMED_CHARACTERS = 40;

interface OutgoingProps {
  message: Outgoing;
  onEdit: (text: string, files: Picked[]) => void;
}

function OutgoingMessage({ message, onEdit }: OutgoingProps) {
  const { clientId, text, files = [], state, error } = message;
  const edit = () => {
    takeBack(message);
    onEdit(text, files);
  };
  return (
    <div className="stack tight">
      <UserMessage text={text}>
        <PickedFiles files={files} />
      </UserMessage>
      {state === "sending" && files.length > 0 && (
        <p className="row end muted small" role="status">
          <Spinner />
          Uploading…
        </p>
      )}
      {state === "waiting" && (
        <p className="row end muted small" role="status">
          <Clock />
          Not sent yet. It is kept here, and goes out when the server answers.
        </p>
      )}
      {state === "refused" && (
        <Note level="error" text={`This message was not sent. ${error ?? ""}`}>
          <div className="row">
            <Button onClick={edit}>Edit</Button>
            <Button onClick={() => resend(clientId)}>Send again</Button>
          </div>
        </Note>
      )}
    </div>
  );
}

export function OutgoingMessages({ messages, onEdit }: { messages: Outgoing[] } & Pick<OutgoingProps, "onEdit">) {
  return (
    <EachSubject
      always
      items={messages.map((message) => ({ id: message.clientId, message }))}
      nameOf={({ message: { text, files } }) => text.slice(0, NAMED_CHARACTERS) || (files?.[0]?.name ?? "")}
    >
      {({ message }) => <OutgoingMessage message={message} onEdit={onEdit} />}
    </EachSubject>
  );
}
