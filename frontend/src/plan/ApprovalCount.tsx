import { UserPlus, Users } from "lucide-react";
import type { Session } from "../api/types";
import { useSeat } from "../sharing/seat";
import { ShareButton } from "../sharing/ShareButton";
import { Badge } from "../ui/Badge";
import { allows, approvers } from "./approvals";

/** Who else the plan needs. It shows nothing where the user's own approval is enough. */
export function ApprovalCount({ session }: { session: Session }) {
  const { approvals = [], approvals_needed: needed = 1, repo } = session;
  const { role } = useSeat();
  const cannotApprove = allows(session, "comment") && !allows(session, "approve");
  if (needed < 2 && !cannotApprove) return null;
  return (
    <div className="row wrap approval-count">
      <p className="small" role="status" aria-label="Approvals">
        {needed > 1 && (
          <>
            <Badge tone="accent" icon={Users} label={`${approvals.length} of ${needed} approvals`} />{" "}
            {approvals.length > 0
              ? `Approved by ${approvers(session)}.`
              : "Each must come from a different person."}{" "}
          </>
        )}
        {cannotApprove && `You cannot approve: that takes write access to ${repo}.`}
      </p>
      {role === "owner" && <ShareButton icon={UserPlus}>Ask a reviewer</ShareButton>}
    </div>
  );
}
