import { useMutation } from "@tanstack/react-query";
import { Check, Play } from "lucide-react";
import type { ReactNode } from "react";
import { useMe } from "../account/me";
import { AgentPicker } from "../agents/AgentPicker";
import { useAgentChoice } from "../agents/useAgentChoice";
import { body, byId, http } from "../api/client";
import type { Session } from "../api/types";
import { Button } from "../ui/Button";
import { ErrorNote } from "../ui/Note";
import { allows, waitsForOthers } from "./approvals";
import { SourceIssue } from "./SourceIssue";

interface Props {
  session: Session;
  /** The revision that the user is looking at. The server refuses any but the newest. */
  revision: number;
  /** More buttons for the same row. */
  children?: ReactNode;
}

export function ApproveButtons({ session, revision, children }: Props) {
  const { user, auto_start } = useMe();
  const choice = useAgentChoice(session);
  const canApprove = allows(session, "approve") && !waitsForOthers(session, user.name);
  const canStart = canApprove && allows(session, "start");
  const agent = canStart ? choice.change : undefined;
  const approve = useMutation({
    mutationFn: (start: boolean) =>
      body(http.POST("/api/v1/sessions/{id}/approve", { ...byId(session.id), body: { revision, start, agent } })),
  });
  const press = (start: boolean) => ({
    busy: approve.isPending && approve.variables === start,
    disabled: approve.isPending && approve.variables !== start,
    onClick: () => approve.mutate(start),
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
    </div>
  );
}
