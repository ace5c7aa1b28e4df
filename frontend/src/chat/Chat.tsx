import { useMutation } from "@tanstack/react-query";
import { ArrowDown } from "lucide-react";
import { useEffect, useLayoutEffect, useMemo, useRef, type RefObject } from "react";
import { useMe } from "../account/me";
import { body, byId, http } from "../api/client";
import type { Conversation, ThreadEvent } from "../api/types";
import { ConversationActions } from "../conversations/ConversationActions";
import { useMarkRead } from "../inbox/inboxQuery";
import { mayRevise } from "../plan/mayRevise";
import { EarlierPlan } from "../plan/PlanCard";
import { SessionBar } from "../plan/SessionBar";
import { SeatContext } from "../sharing/seat";
import { SharedNote } from "../sharing/SharedNote";
import { TasksPanel } from "../tasks/TasksPanel";
import { Button, IconButton, Spinner } from "../ui/Button";
import { ErrorNote } from "../ui/Note";
import { PageHeader } from "../ui/Page";
import { useFollow } from "../ui/useFollow";
import { Wait } from "../ui/Wait";
import { Composer, type ComposerHandle } from "./Composer";
import { ConnectionState } from "./ConnectionState";
import { forget, send, useOutbox } from "./outbox";
import { AssistantMessage, ThreadRows } from "./ThreadRows";
import { isBusy } from "./threadState";
import { OutgoingMessages } from "./UserMessage";
import { useSeen } from "./useSeen";
import { useThread, type Thread } from "./useThread";
import { useWork } from "./useWork";

/** The conversation's messages that the thread does not hold yet. */
function useOutgoing(id: string, events: ThreadEvent[]) {
  const messages = useOutbox((outbox) => outbox.messages);
  const stored = useMemo(
    () => new Set(events.flatMap((event) => (event.type === "user_message" ? event.client_id : []))),
    [events],
  );
  useEffect(() => {
    for (const message of messages) if (stored.has(message.clientId)) forget(message);
  }, [messages, stored]);
  return messages.filter((message) => message.conversationId === id && !stored.has(message.clientId));
}

/** Loads earlier events, keeping what the reader was looking at in its place. */
function useEarlier({ events, earlier }: Thread, scroller: RefObject<HTMLElement | null>) {
  const fromEnd = useRef<number>(null);
  const first = events[0]?.seq;
  useLayoutEffect(() => {
    if (fromEnd.current === null) return;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight - fromEnd.current });
    fromEnd.current = null;
  }, [first, scroller]);
  return () => {
    if (scroller.current) fromEnd.current = scroller.current.scrollHeight - scroller.current.scrollTop;
    earlier.mutate();
  };
}

/** Whether the user named `me` made this up in a plan. */
function isContribution(event: ThreadEvent, me: string, owner: string): boolean {
  return event.type === "user_message"
    ? event.about != null && (event.author ?? owner) === me
    : event.type === "plan_proposed" && event.author === "user" && owner === me;
}

export function Chat({ conversation, opening }: { conversation: Conversation; opening: ThreadEvent[] }) {
  const { id, owner, role } = conversation;
  const seat = useMemo(() => ({ id, owner, role }), [id, owner, role]);
  const { user } = useMe();
  const thread = useThread(conversation, opening);
  const { events, draft } = thread;
  const work = useWork(id, events);
  const outgoing = useOutgoing(id, events);
  const { scroller, atEnd, setFollowing } = useFollow("thread");
  const seen = useSeen(scroller, events.at(-1)?.seq ?? 0);
  const loadEarlier = useEarlier(thread, scroller);
  const composer = useRef<ComposerHandle>(null);
  const stop = useMutation({ mutationFn: () => body(http.POST("/api/v1/conversations/{id}/stop", byId(id))) });
  useMarkRead((item) => item.conversation_id === id && !item.task_id);

  // A comment or an edit is made up in the plan, and its outcome appears at the end.
  const contribution = events.findLast((event) => isContribution(event, user.name, owner))?.seq;
  const openedAt = opening.at(-1)?.seq ?? 0;
  useEffect(() => {
    if (contribution && contribution > openedAt) setFollowing(true);
  }, [contribution, openedAt, setFollowing]);

  const goToEnd = () => {
    setFollowing(true);
    scroller.current?.focus();
  };

  const busy = isBusy(conversation, events);
  const active = [...work.sessions.values()].find((session) => session.status === "active");
  // A turn that waits for its session has the same reason, which the session's bar gives.
  const waiting = busy && conversation.waiting?.reason !== active?.waiting?.reason ? conversation.waiting : null;
  const planMayChange = outgoing.some(({ state }) => state !== "refused") || (busy && mayRevise(events));
  const planIsLoaded = events.some((event) => event.type === "plan_proposed" && event.session_id === active?.id);

  return (
    <SeatContext value={seat}>
      <PageHeader
        title={conversation.title ?? "New conversation"}
        actions={
          <>
            <ConnectionState state={thread.connection} onReconnect={thread.reconnect} />
            <ConversationActions conversation={conversation} />
          </>
        }
      />
      <div className="chat">
        <div className="thread-frame">
          <div className="thread-scroll" ref={scroller} tabIndex={0} role="log" aria-label="Thread">
            {/* Opening a fold must not carry the reader off to the end. */}
            <div
              className="thread"
              onClickCapture={({ target }) => {
                if ((target as Element).closest("summary, [aria-expanded]")) setFollowing(false);
              }}
            >
              {thread.hasEarlier && (
                <div className="stack tight">
                  {active && !planIsLoaded && <EarlierPlan session={active} mayChange={planMayChange} />}
                  <Button variant="quiet" busy={thread.earlier.isPending} onClick={loadEarlier}>
                    Load earlier messages
                  </Button>
                  <ErrorNote error={thread.earlier.error} />
                </div>
              )}
              <ThreadRows conversationId={id} events={events} work={work} planMayChange={planMayChange}>
                {draft && <AssistantMessage text={draft.text} streaming />}
                {waiting && <Wait waiting={waiting} />}
                {busy && !draft && !waiting && (
                  <p className="working">
                    <Spinner />
                    Working…
                  </p>
                )}
              </ThreadRows>
              <OutgoingMessages messages={outgoing} onEdit={(text, files) => composer.current?.insert(text, files)} />
            </div>
          </div>
          {!atEnd && (
            <div className="to-end">
              <IconButton label="Go to the end" variant="default" icon={ArrowDown} onClick={goToEnd} />
            </div>
          )}
        </div>
        <TasksPanel tasks={[...work.tasks.values()]} />
        <div className="chat-footer">
          {busy && <ErrorNote error={stop.error} />}
          {active && <SessionBar session={active} />}
          {role === "owner" ? (
            <Composer
              ref={composer}
              place={id}
              placeholder={active?.revision ? "Ask for a change, or approve" : "Write a message"}
              offerRepos={!active && work.tasks.size === 0}
              onStop={busy ? () => stop.mutate() : undefined}
              onSend={(text, files) => {
                send(id, text, files, seen());
                setFollowing(true);
              }}
            />
          ) : (
            <SharedNote />
          )}
        </div>
      </div>
    </SeatContext>
  );
}
