import { CornerDownRight } from "lucide-react";
import { useEffect, useRef } from "react";
import { useLocation } from "wouter";
import { useMe } from "../account/me";
import type { Picked } from "../attachments/picked";
import { preloadMarkdown } from "../text/Markdown";
import { Button } from "../ui/Button";
import { TabTitle } from "../ui/Page";
import { Composer, type ComposerHandle } from "./Composer";
import { opensConversation, send, useOutbox } from "./outbox";
import { OutgoingMessages } from "./UserMessage";

const STAGES = [
  ["Describe", "Name a repository and the change, or link an issue. The model reads the code, and cannot write to it."],
  ["Refine", "The files and quotes of every plan are checked against the code. Comment, or edit it."],
  ["Approve", "planloop files an issue or comments on yours, works in a sandbox and opens a pull request."],
];

export function NewConversationPage() {
  const { suggestion } = useMe();
  const [, navigate] = useLocation();
  const composer = useRef<ComposerHandle>(null);
  const waiting = useOutbox((outbox) => outbox.messages).filter((message) => message.conversationId === null);
  const start = (text: string, files: Picked[] = []) => send(null, text, files, 0);

  useEffect(preloadMarkdown, []);
  useEffect(
    () =>
      useOutbox.subscribe((now, before) => {
        const first = before.messages.find(opensConversation);
        const opened = now.messages.find((message) => message.clientId === first?.clientId)?.conversationId;
        if (opened) navigate(`/conversations/${opened}`);
      }),
    [navigate],
  );

  return (
    <div className="page-scroll new-conversation">
      <TabTitle text="New conversation" />
      <div className="stack">
        <h1>What do you want to change?</h1>
        <OutgoingMessages messages={waiting} onEdit={(text, files) => composer.current?.insert(text, files)} />
        <Composer
          ref={composer}
          place="new"
          placeholder="Describe the change and name the repository, or paste a link to an issue"
          offerRepos
          onSend={start}
        />
        {suggestion && waiting.length === 0 && (
          <Button className="suggestion" icon={CornerDownRight} onClick={() => start(suggestion)}>
            {suggestion}
          </Button>
        )}
        <ol className="stages">
          {STAGES.map(([name, text]) => (
            <li key={name}>
              <b>{name}</b>
              {text}
            </li>
          ))}
        </ol>
      </div>
    </div>
  );
}
