import { GitBranch } from "lucide-react";
import type { Session } from "../api/types";
import { shortCommit } from "../text/format";
import { Button, Spinner } from "../ui/Button";
import { Wait } from "../ui/Wait";
import { CancelPlanning } from "./CancelPlanning";
import { planAnchor } from "./PlanCard";

const PHASES = { cloning: "Fetching", planning: "Planning on", approving: "Filing the issue in" };

/** The active session, always in view above the composer. */
export function SessionBar({ session }: { session: Session }) {
  const { id, phase, repo, base_branch, commit, revision, waiting } = session;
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
          {PHASES[phase ?? "planning"]} <b>{repo}</b>
          {commit && ` · ${base_branch ?? ""} at ${shortCommit(commit)}`}
        </p>
        {revision != null && (
          <Button variant="quiet" onClick={showPlan}>
            Show plan
          </Button>
        )}
        <CancelPlanning sessionId={id} compact />
      </div>
      {waiting && <Wait waiting={waiting} />}
    </section>
  );
}
