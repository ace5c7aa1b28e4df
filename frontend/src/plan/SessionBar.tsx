import { GitBranch } from "lucide-react";
import type { Session } from "../api/types";
import { shortCommit } from "../text/format";
import { Button, Spinner } from "../ui/Button";
import { Wait } from "../ui/Wait";
import { allows } from "./approvals";
import { CancelPlanning } from "./CancelPlanning";
import { planAnchor } from "./PlanCard";
import { SourceIssue } from "./SourceIssue";

const PHASES = { cloning: "Fetching", planning: "Planning on", approving: "Filing the issue in" };
const PHASES_FROM_ISSUE = { ...PHASES, approving: "Posting the plan in" };

/** The active session, always in view above the composer. */
export function SessionBar({ session }: { session: Session }) {
  const { id, phase, repo, base_branch, commit, revision, waiting, issue_number } = session;
  const phases = issue_number == null ? PHASES : PHASES_FROM_ISSUE;
  const showPlan = () => {
    const card = document.getElementById(planAnchor(id, revision ?? 0));
    card?.scrollIntoView({ block: "start" });
    card?.focus({ preventScroll: true });
  };
  return (
    <section className="session-bar" aria-label="Planning session">
      <div className="session-line">
        {phase === "planning" ? <GitBranch /> : <Spinner />}
        <p className="truncate">
          {phases[phase ?? "planning"]} <b>{repo}</b>
          {commit && ` · ${base_branch ?? ""} at ${shortCommit(commit)}`}
        </p>
        <SourceIssue session={session} compact />
        {revision != null && (
          <Button variant="quiet" onClick={showPlan}>
            Show plan
          </Button>
        )}
        {allows(session, "cancel") && <CancelPlanning session={session} compact />}
      </div>
      {waiting && <Wait waiting={waiting} />}
    </section>
  );
}
