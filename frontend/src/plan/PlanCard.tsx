import { useQuery } from "@tanstack/react-query";
import { Ban, Check, ChevronRight, CircleDot, GitCompare, History, LoaderCircle, Pencil } from "lucide-react";
import { lazy, memo, useState } from "react";
import { useMe } from "../account/me";
import type { EventOf, Session } from "../api/types";
import { useSeat, type Seat } from "../sharing/seat";
import { count } from "../text/format";
import { Badge, type Look } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Deferred } from "../ui/Deferred";
import { Loaded } from "../ui/Loaded";
import { ApprovalCount } from "./ApprovalCount";
import { allows, approvers, waitsForOthers } from "./approvals";
import { ApproveButtons } from "./ApproveButtons";
import { CancelPlanning } from "./CancelPlanning";
import { useComments, useFollowSteps } from "./comments";
import { KeptEdit } from "./KeptEdit";
import { PlanBody } from "./PlanBody";
import { revisionQuery, usePlanDiff } from "./planQueries";
import { SourceIssue } from "./SourceIssue";
import { UnplacedComments } from "./UnplacedComments";

const ChangesDialog = lazy(() => import("./ChangesDialog"));
const PlanEditor = lazy(() => import("./PlanEditor"));

type Proposal = Pick<EventOf<"plan_proposed">, "session_id" | "revision" | "plan" | "author">;

function authorship(author: Proposal["author"], { owner, role }: Seat): string {
  switch (author) {
    case "model":
      return "";
    case "user":
      return `, edited by ${role === "owner" ? "you" : owner}`;
    case "agent":
      return `, submitted by ${role === "owner" ? "your" : `${owner}'s`} agent`;
  }
}

export function planAnchor(sessionId: string, revision: number): string {
  return `plan-${sessionId}-${revision}`;
}

function standing(session: Session, revision: number, me: string): Look {
  const newest = session.revision ?? revision;
  if (newest > revision) return { label: `Replaced by revision ${newest}`, tone: "neutral", icon: History };
  if (session.status === "approved") return { label: "Approved", tone: "good", icon: Check };
  if (session.status === "cancelled") return { label: "Cancelled", tone: "neutral", icon: Ban };
  if (session.phase === "approving") {
    const label = session.issue_number == null ? "Filing the issue" : "Posting the plan";
    return { label, tone: "accent", icon: LoaderCircle };
  }
  const isMyTurn = allows(session, "approve") && !waitsForOthers(session, me);
  return { label: isMyTurn ? "Waiting for you" : "Waiting for approval", tone: "accent", icon: CircleDot };
}

interface Props {
  proposal: Proposal;
  session?: Session;
  /** Whether the model is at work on something that may change the plan. */
  mayChange: boolean;
}

export const PlanCard = memo(function PlanCard({ proposal, session, mayChange }: Props) {
  const { session_id: sessionId, revision, plan, author } = proposal;
  const { user } = useMe();
  const seat = useSeat();
  const isNewest = (session?.revision ?? revision) <= revision;
  const current = isNewest && session?.status !== "cancelled";
  const decidable = current && session?.phase === "planning";
  const approvedBy = current && session && !decidable ? approvers(session) : "";
  const [toggled, setToggled] = useState<boolean>();
  const canComment = session?.phase === "planning" && allows(session, "comment");
  // A replaced card stays open until its comments have found their steps on the next.
  const hasComments = useComments(sessionId).all.some(
    ({ shownOn, text }) => shownOn === revision && (canComment || text.trim()),
  );
  useFollowSteps(sessionId, revision, isNewest && session !== undefined);
  const open = toggled ?? (current || hasComments);
  const [dialog, setDialog] = useState<"changes" | "edit" | null>(null);
  const close = () => setDialog(null);
  const changes = usePlanDiff(sessionId, revision - 1, revision, open).data?.steps;
  const files = new Set(plan.steps.flatMap((step) => step.files ?? []).map((file) => file.path));
  const removed = changes?.filter(({ change }) => change === "removed").length ?? 0;

  return (
    <article
      className={`card plan ${current ? "" : "past"}`}
      id={planAnchor(sessionId, revision)}
      tabIndex={-1}
      aria-label={`Plan, revision ${revision}`}
    >
      <header>
        <h2>
          <button
            type="button"
            aria-expanded={open}
            aria-label={current ? undefined : `${plan.title}: revision ${revision}`}
            onClick={() => setToggled(!open)}
          >
            <ChevronRight className="chevron" />
            {plan.title}
          </button>
        </h2>
        {session && <Badge {...standing(session, revision, user.name)} />}
        <p className="muted small">
          Revision {revision}
          {authorship(author, seat)} · {count(plan.steps.length, "step")}
          {removed > 0 && ` (${removed} removed)`} · {count(files.size, "file")}
          {session?.issue_number != null && (
            <>
              {" "}
              · for <SourceIssue session={session} />
            </>
          )}
          {approvedBy && approvedBy !== user.name && ` · approved by ${approvedBy}`}
          {revision > 1 && (
            <button
              type="button"
              className="link"
              aria-label={current ? undefined : `What changed: revision ${revision}`}
              onClick={() => setDialog("changes")}
            >
              <GitCompare />
              What changed
            </button>
          )}
        </p>
      </header>
      {open && (
        <PlanBody
          plan={plan}
          sessionId={sessionId}
          revision={revision}
          changes={changes}
          live={canComment && (current || hasComments)}
          past={!current}
        >
          {/* Until the actions are fetched, nobody knows whether a comment can be sent. */}
          {session?.actions && <UnplacedComments sessionId={sessionId} revision={revision} live={canComment} />}
        </PlanBody>
      )}
      {session && isNewest && <KeptEdit sessionId={sessionId} live={decidable} onOpen={() => setDialog("edit")} />}
      {decidable && (
        <footer className="stack tight">
          <ApprovalCount session={session} />
          <ApproveButtons session={session} revision={revision} mayChange={mayChange}>
            {allows(session, "edit") && (
              <>
                <span className="grow" />
                <Button variant="quiet" icon={Pencil} onClick={() => setDialog("edit")}>
                  Edit
                </Button>
              </>
            )}
            {allows(session, "cancel") && <CancelPlanning session={session} />}
          </ApproveButtons>
        </footer>
      )}
      {dialog && (
        <Deferred>
          {dialog === "changes" ? (
            <ChangesDialog sessionId={sessionId} revision={revision} onClose={close} />
          ) : (
            session && <PlanEditor session={session} shown={proposal} onClose={close} />
          )}
        </Deferred>
      )}
    </article>
  );
});

/** The active session's plan, when it was proposed before the events that are loaded. */
export function EarlierPlan({ session, mayChange }: { session: Session; mayChange: boolean }) {
  const stored = useQuery({ ...revisionQuery(session.id, session.revision ?? 0), enabled: session.revision != null });
  if (session.revision == null) return null;
  return (
    <Loaded query={stored}>
      {(proposal) => <PlanCard proposal={proposal} session={session} mayChange={mayChange} />}
    </Loaded>
  );
}
