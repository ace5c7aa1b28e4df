import { X } from "lucide-react";
import { useState } from "react";
import { body, byId, http } from "../api/client";
import type { Session } from "../api/types";
import { Button, IconButton } from "../ui/Button";
import { Confirm } from "../ui/Confirm";

export function CancelPlanning({ session, compact }: { session: Session; compact?: boolean }) {
  const [asking, setAsking] = useState(false);
  const onForge =
    session.issue_number == null ? "No issue is filed." : `Issue #${session.issue_number} is left as it is.`;
  return (
    <>
      {compact ? (
        <IconButton label="Cancel planning" icon={X} onClick={() => setAsking(true)} />
      ) : (
        <Button variant="quiet" onClick={() => setAsking(true)}>
          Cancel
        </Button>
      )}
      {asking && (
        <Confirm
          title="Cancel planning?"
          text={`${onForge} The plan stays in the thread, but can no longer be approved.`}
          confirm="Cancel planning"
          action={() => body(http.POST("/api/v1/sessions/{id}/cancel", byId(session.id)))}
          onClose={() => setAsking(false)}
        />
      )}
    </>
  );
}
