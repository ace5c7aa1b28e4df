import { Fragment, memo, useMemo, type ReactNode } from "react";
import { useMe } from "../account/me";
import type { ThreadEvent } from "../api/types";
import { SentFiles } from "../attachments/SentFiles";
import { PlanCard } from "../plan/PlanCard";
import { useSeat } from "../sharing/seat";
import { Markdown } from "../text/Markdown";
import { ActionOffer } from "./ActionOffer";
import { ApprovalOffer } from "./ApprovalOffer";
import { Notice, SessionMilestone, TaskMilestone } from "./Milestone";
import { inReadingOrder } from "./readingOrder";
import { toRows, type Row } from "./rows";
import { ToolCall } from "./ToolCall";
import { TurnEnding } from "./TurnEnding";
import { UserMessage } from "./UserMessage";
import type { Work } from "./useWork";

export function AssistantMessage({ text, streaming }: { text: string; streaming?: boolean }) {
  return (
    <article aria-label="Assistant" aria-busy={streaming}>
      <Markdown text={text} />
    </article>
  );
}

interface RowProps {
  conversationId: string;
  row: Row;
  /** Which of the rows of its type it is, from 1. */
  number: number;
  work: Work;
  /** Whether the model is at work on something that may change the plan. */
  planMayChange: boolean;
  /** No turn has been asked for since this row. */
  endsTurns: boolean;
}

/** Memoised, so that a streaming reply redraws only itself. */
const ThreadRow = memo(function ThreadRow({ conversationId, row, number, work, planMayChange, endsTurns }: RowProps) {
  const { user } = useMe();
  const { owner, role } = useSeat();

  const content = () => {
    switch (row.type) {
      case "user_message": {
        const author = row.author ?? owner;
        return (
          <UserMessage text={row.text} about={row.about} author={author === user.name ? undefined : author}>
            <SentFiles conversationId={conversationId} files={row.attachments ?? []} />
          </UserMessage>
        );
      }
      case "assistant_message":
        return <AssistantMessage text={row.text} />;
      case "tool_call":
        return <ToolCall call={row} />;
      case "turn_ended":
        return <TurnEnding conversationId={conversationId} event={row} canRetry={role === "owner" && endsTurns} />;
      case "session_updated":
        return <SessionMilestone session={row.session} at={row.at} />;
      case "task_updated":
        return <TaskMilestone task={row.task} at={row.at} />;
      case "plan_proposed":
        return <PlanCard mayChange={planMayChange} proposal={row} session={work.sessions.get(row.session_id)} />;
      case "approval_offered":
        return (
          <ApprovalOffer
            number={number}
            mayChange={planMayChange}
            revision={row.revision}
            session={work.sessions.get(row.session_id)}
          />
        );
      case "action_offered":
        return <ActionOffer offer={row} number={number} />;
      case "notice":
        return <Notice notice={row} />;
    }
  };

  return (
    <div data-seq={row.seq} data-type={row.type}>
      {content()}
    </div>
  );
});

function layOut(events: ThreadEvent[]) {
  const { above, below } = inReadingOrder(events);
  const rows = toRows([...above, ...below]);
  const firstBelow = rows.findIndex((row) => below.some(({ seq }) => seq === row.seq));
  const lastOfTurns = above.findLast(({ type }) => ["user_message", "retry_requested", "turn_ended"].includes(type));
  const counts = new Map<Row["type"], number>();
  const numbers = rows.map(({ type }) => {
    const number = (counts.get(type) ?? 0) + 1;
    counts.set(type, number);
    return number;
  });
  return { rows, numbers, replyAt: firstBelow < 0 ? rows.length : firstBelow, lastOfTurns };
}

interface Props {
  conversationId: string;
  events: ThreadEvent[];
  work: Work;
  planMayChange: boolean;
  /** The reply that is being written, or the wait for it. */
  children: ReactNode;
}

export function ThreadRows({ conversationId, events, work, planMayChange, children }: Props) {
  const { rows, numbers, replyAt, lastOfTurns } = useMemo(() => layOut(events), [events]);
  const stored = rows.map((row, index) => (
    <ThreadRow
      key={row.seq}
      conversationId={conversationId}
      row={row}
      number={numbers[index] ?? 1}
      work={work}
      planMayChange={planMayChange}
      endsTurns={row === lastOfTurns}
    />
  ));
  // In one list, a row keeps its state as the reply passes it.
  return [...stored.slice(0, replyAt), <Fragment key="reply">{children}</Fragment>, ...stored.slice(replyAt)];
}
