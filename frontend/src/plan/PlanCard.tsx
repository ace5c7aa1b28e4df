import { useQuery } from "@tanstack/react-query";
import { Ban, Check, ChevronRight, CircleDot, GitCompare, History, LoaderCircle, Pencil } from "lucide-react";
import { lazy, memo, useState } from "react";
import type { EventOf, Session } from "../api/types";
import { count } from "../text/format";
import { Badge, type Look } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Deferred } from "../ui/Deferred";
import { Loaded } from "../ui/Loaded";
import { ApproveButtons } from "./ApproveButtons";
import { CancelPlanning } from "./CancelPlanning";
import { PlanBody } from "./PlanBody";
import { revisionQuery, usePlanDiff } from "./planQueries";
import { SourceIssue } from "./SourceIssue";

const ChangesDialog = lazy(() => import("./ChangesDialog"));
const PlanEditor = lazy(() => import("./PlanEditor"));

type Proposal = Pick<EventOf<"plan_proposed">, "session_id" | "revision" | "plan" | "author">;

const AUTHORS: Record<Proposal["author"], string> = {
  model: "",
  user: ", edited by you",
  agent: ", submitted by your agent",
};

export function planAnchor(sessionId: string, revision: number): string {
  return `plan-${sessionId}-${revision}`;
}

function standing(session: Session, revision: number): Look {
  const newest = session.revision ?? revision;
  if (newest > revision) return { label: `Replaced by revision ${newest}`, tone: "neutral", icon: History };
  if (session.status === "approved") return { label: "Approved", tone: "good", icon: Check };
  if (session.status === "cancelled") return { label: "Cancelled", tone: "neutral", icon: Ban };
  if (session.phase === "approving") {
    const label = session.issue_number == null ? "Filing the issue" : "Posting the plan";
    return { label, tone: "accent", icon: LoaderCircle };
  }
  return { label: "Waiting for you", tone: "accent", icon: CircleDot };
}

export const PlanCard = memo(function PlanCard({ proposal, session }: { proposal: Proposal; session?: Session }) {
  const { session_id: sessionId, revision, plan, author } = proposal;
  const current = (session?.revision ?? revision) <= revision && session?.status !== "cancelled";
  const decidable = current && session?.phase === "planning";
  const [toggled, setToggled] = useState<boolean>();
  const open = toggled ?? current;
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
          <button type="button" aria-expanded={open} onClick={() => setToggled(!open)}>
            <ChevronRight className="chevron" />
            {plan.title}
          </button>
        </h2>
        {session && <Badge {...standing(session, revision)} />}
        <p className="muted small">
          Revision {revision}
          {AUTHORS[author]} · {count(plan.steps.length, "step")}
          {removed > 0 && ` (${removed} removed)`} · {count(files.size, "file")}
          {session?.issue_number != null && (
            <>
              {" "}
              · for <SourceIssue session={session} />
            </>
          )}
          {revision > 1 && (
            <button type="button" className="link" onClick={() => setDialog("changes")}>
              <GitCompare />
              What changed
            </button>
          )}
        </p>
      </header>
      {open && <PlanBody plan={plan} sessionId={sessionId} revision={revision} changes={changes} live={decidable} />}
      {decidable && (
        <footer>
          <ApproveButtons session={session} revision={revision}>
            <span className="grow" />
            <Button variant="quiet" icon={Pencil} onClick={() => setDialog("edit")}>
              Edit
            </Button>
            <CancelPlanning session={session} />
          </ApproveButtons>
        </footer>
      )}
      {dialog && (
        <Deferred>
          {dialog === "changes" ? (
            <ChangesDialog sessionId={sessionId} revision={revision} onClose={close} />
          ) : (
            <PlanEditor sessionId={sessionId} revision={revision} plan={plan} onClose={close} />
          )}
        </Deferred>
      )}
    </article>
  );
});

/** The active session's plan, when it was proposed before the events that are loaded. */
export function EarlierPlan({ session }: { session: Session }) {
  const stored = useQuery({ ...revisionQuery(session.id, session.revision ?? 0), enabled: session.revision != null });
  if (session.revision == null) return null;
  return <Loaded query={stored}>{(proposal) => <PlanCard proposal={proposal} session={session} />}</Loaded>;
}
