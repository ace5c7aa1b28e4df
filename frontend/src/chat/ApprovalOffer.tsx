import type { Session } from "../api/types";
import { allows } from "../plan/approvals";
import { ApproveButtons } from "../plan/ApproveButtons";
import { Subject } from "../ui/Subject";

interface Props {
  revision: number;
  session: Session | undefined;
  mayChange: boolean;
  /** Which of the thread's offers of approval it is, from 1. */
  number: number;
}

export function ApprovalOffer({ revision, session, mayChange, number }: Props) {
  const open = session?.phase === "planning" && session.revision === revision && allows(session, "approve");
  const repeat = number > 1 ? ` (${number})` : "";
  return (
    <section className="card padded stack tight" aria-label={`Approval needed${repeat}`}>
      <p className={open ? "" : "muted"}>
        That message did not count as approval of revision {revision}.{open && " To approve it, use a button."}
      </p>
      {open && (
        <Subject value={`revision ${revision}${repeat}`}>
          <ApproveButtons session={session} revision={revision} mayChange={mayChange} />
        </Subject>
      )}
    </section>
  );
}
