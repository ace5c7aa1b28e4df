import type { Session } from "../api/types";
import { allows } from "../plan/approvals";
import { ApproveButtons } from "../plan/ApproveButtons";

export function ApprovalOffer({ revision, session }: { revision: number; session: Session | undefined }) {
  const open = session?.phase === "planning" && session.revision === revision && allows(session, "approve");
  return (
    <section className="card padded stack tight" aria-label="Approval needed">
      <p className={open ? "" : "muted"}>
        That message did not count as approval of revision {revision}.{open && " To approve it, use a button."}
      </p>
      {open && <ApproveButtons session={session} revision={revision} />}
    </section>
  );
}
