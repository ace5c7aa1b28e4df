import { useMutation } from "@tanstack/react-query";
import { Check, Play } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useMe } from "../account/me";
import { AgentPicker } from "../agents/AgentPicker";
import { useAgentChoice } from "../agents/useAgentChoice";
import { body, byId, http } from "../api/client";
import type { Session } from "../api/types";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { ErrorNote } from "../ui/Note";
import { allows, waitsForOthers } from "./approvals";
import { useComments } from "./comments";
import { useKeptEdit } from "./edit";
import { SourceIssue } from "./SourceIssue";

interface Props {
  session: Session;
  /** The revision that the user is looking at. The server refuses any but the newest. */
  revision: number;
  /** Whether the model is at work on something that may change the plan. */
  mayChange: boolean;
  /** More buttons for the same row. */
  children?: ReactNode;
}

/** What the user may think is in the plan, and is not. Empty if there is nothing. */
function useDoubts(sessionId: string, mayChange: boolean): string {
  const [edit] = useKeptEdit(sessionId);
  const hasComment = useComments(sessionId).all.some(({ text }) => text.trim());
  const doubts = [
    mayChange && "The model is still working on a comment or message, and may revise the plan.",
    hasComment && "You have a comment that is not sent.",
    edit && "You have an edit that is not saved.",
  ];
  return doubts.filter(Boolean).join(" ");
}

export function ApproveButtons({ session, revision, mayChange, children }: Props) {
  const { user, auto_start } = useMe();
  const choice = useAgentChoice(session);
  const canApprove = allows(session, "approve") && !waitsForOthers(session, user.name);
  const canStart = canApprove && allows(session, "start");
  const agent = canStart ? choice.change : undefined;
  const approve = useMutation({
    mutationFn: (start: boolean) =>
      body(http.POST("/api/v1/sessions/{id}/approve", { ...byId(session.id), body: { revision, start, agent } })),
  });
  const doubts = useDoubts(session.id, mayChange);
  const [warning, setWarning] = useState<{ doubts: string; start: boolean; revision: number } | null>(null);
  const press = (start: boolean) => ({
    busy: approve.isPending && approve.variables === start,
    disabled: approve.isPending && approve.variables !== start,
    onClick: () => (doubts ? setWarning({ doubts, start, revision }) : approve.mutate(start)),
  });
  return (
    <div className="stack tight">
      <ErrorNote error={approve.error} />
      {canApprove && session.issue_number != null && (
        <p className="muted small">
          Approval posts the plan as a comment on <SourceIssue session={session} />, and files no new issue.
        </p>
      )}
      <div className="row wrap">
        {canStart && <AgentPicker choice={choice} />}
        {agent && <p className="muted small">Approve with a button to use this agent.</p>}
      </div>
      <div className="row wrap">
        {canStart && (
          <Button variant="primary" icon={Play} {...press(true)}>
            Approve and start
          </Button>
        )}
        {/* Where every approved plan starts at once, a plain "Approve" would promise a pause that does not come. */}
        {canApprove && !(canStart && auto_start) && (
          <Button variant={canStart ? "default" : "primary"} icon={Check} {...press(false)}>
            Approve
          </Button>
        )}
        {children}
      </div>
      {warning?.revision === revision && (
        <Confirm
          title={`Approve revision ${revision} as it is?`}
          text={`${warning.doubts} Once approved, the plan cannot be changed.`}
          decline="Not yet"
          confirm={warning.start ? "Approve and start anyway" : "Approve anyway"}
          action={() => {
            approve.mutate(warning.start);
            return Promise.resolve();
          }}
          onClose={() => setWarning(null)}
        />
      )}
    </div>
  );
}
