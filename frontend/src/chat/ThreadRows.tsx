import { memo, useMemo } from "react";
import { useMe } from "../account/me";
import type { ThreadEvent } from "../api/types";
import { SentFiles } from "../attachments/SentFiles";
import { PlanCard } from "../plan/PlanCard";
import { useSeat } from "../sharing/seat";
import { Markdown } from "../text/Markdown";
import { ActionOffer } from "./ActionOffer";
import { ApprovalOffer } from "./ApprovalOffer";
import { Notice, SessionMilestone, TaskMilestone } from "./Milestone";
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

interface Props {
  conversationId: string;
  events: ThreadEvent[];
  work: Work;
}

/** The stored part of the thread. It is memoised, so that a streaming reply redraws only itself. */
export const ThreadRows = memo(function ThreadRows({ conversationId, events, work }: Props) {
  const { user } = useMe();
  const { owner, role } = useSeat();
  const rows = useMemo(() => toRows(events), [events]);
  const lastOfTurns = events.findLast(({ type }) => ["user_message", "retry_requested", "turn_ended"].includes(type));

  const show = (row: Row) => {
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
        return (
          <TurnEnding conversationId={conversationId} event={row} canRetry={role === "owner" && row === lastOfTurns} />
        );
      case "session_updated":
        return <SessionMilestone session={row.session} at={row.at} />;
      case "task_updated":
        return <TaskMilestone task={row.task} at={row.at} />;
      case "plan_proposed":
        return <PlanCard proposal={row} session={work.sessions.get(row.session_id)} />;
      case "approval_offered":
        return <ApprovalOffer revision={row.revision} session={work.sessions.get(row.session_id)} />;
      case "action_offered":
        return <ActionOffer offer={row} />;
      case "notice":
        return <Notice notice={row} />;
    }
  };

  return rows.map((row) => (
    <div key={row.seq} data-seq={row.seq} data-type={row.type}>
      {show(row)}
    </div>
  ));
});
