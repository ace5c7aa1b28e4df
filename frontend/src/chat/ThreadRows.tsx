import { Fragment, memo, useMemo, type ReactNode } from "react";
import { shallow } from "zustand/shallow";
import { useMe } from "../account/me";
import type { Session, ThreadEvent } from "../api/types";
import { SentFiles } from "../attachments/SentFiles";
import { PlanCard } from "../plan/PlanCard";
import { useSeat } from "../sharing/seat";
import { Markdown } from "../text/Markdown";
import { useMeasured } from "../ui/useMeasured";
import { ActionOffer } from "./ActionOffer";
import { ApprovalOffer } from "./ApprovalOffer";
import { layOut, type PlacedRow } from "./layout";
import { Notice, SessionMilestone, TaskMilestone } from "./Milestone";
import { ToolCall } from "./ToolCall";
import { TurnEnding } from "./TurnEnding";
import { UserMessage } from "./UserMessage";
import type { Work } from "./useWork";

export function AssistantMessage({ text, streaming }: { text: string; streaming?: boolean }) {
  return (
    <article aria-label="Assistant" aria-busy={streaming}>
      <Markdown text={text} growing={streaming} />
    </article>
  );
}

interface RowProps extends PlacedRow {
  conversationId: string;
  /** The session of a row that is about a plan. */
  session?: Session;
  /** Whether the model is at work on something that may change that plan. */
  planMayChange: boolean;
}

function ThreadRow({ conversationId, row, number, gap, session, planMayChange, endsTurns }: RowProps) {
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
        return <PlanCard mayChange={planMayChange} proposal={row} session={session} />;
      case "approval_offered":
        return <ApprovalOffer number={number} mayChange={planMayChange} revision={row.revision} session={session} />;
      case "action_offered":
        return <ActionOffer offer={row} number={number} />;
      case "notice":
        return <Notice notice={row} />;
    }
  };

  return (
    <div data-seq={row.seq} data-type={row.type} data-gap={gap}>
      {content()}
    </div>
  );
}

/** A new event redraws only the rows that it changes. A tool call's row is a new object each time. */
const KeptRow = memo(
  ThreadRow,
  ({ row: was, ...before }, { row, ...after }) => shallow(was, row) && shallow(before, after),
);

/** A run of rows, which the browser skips while it is far from the screen. */
function Stretch({ children }: { children: ReactNode }) {
  return <div className={useMeasured() ? "stretch measured" : "stretch"}>{children}</div>;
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
  const stretches = useMemo(() => {
    const draw = (placed: PlacedRow) => {
      const { row } = placed;
      const isAboutPlan = row.type === "plan_proposed" || row.type === "approval_offered";
      return (
        <KeptRow
          key={row.seq}
          {...placed}
          conversationId={conversationId}
          session={isAboutPlan ? work.sessions.get(row.session_id) : undefined}
          planMayChange={isAboutPlan && planMayChange}
        />
      );
    };
    return layOut(events).map(({ key, items }) => ({ key, items: items.map((item) => item && draw(item)) }));
  }, [conversationId, events, work, planMayChange]);

  // In one list, a row keeps its state as the reply passes it.
  const reply = <Fragment key="reply">{children}</Fragment>;
  return stretches.map(({ key, items }) => (
    <Stretch key={key}>{items.includes(null) ? items.map((item) => item ?? reply) : items}</Stretch>
  ));
}
