import { X } from "lucide-react";
import { useState } from "react";
import { body, byId, http } from "../api/client";
import { Button, IconButton } from "../ui/Button";
import { Confirm } from "../ui/Confirm";

export function CancelPlanning({ sessionId, compact }: { sessionId: string; compact?: boolean }) {
  const [asking, setAsking] = useState(false);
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
          text="No issue is filed. The plan stays in the thread, but can no longer be approved."
          confirm="Cancel planning"
          action={() => body(http.POST("/api/v1/sessions/{id}/cancel", byId(sessionId)))}
          onClose={() => setAsking(false)}
        />
      )}
    </>
  );
}
