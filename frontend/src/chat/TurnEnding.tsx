import { useMutation } from "@tanstack/react-query";
import { RotateCw } from "lucide-react";
import { RenewalIfSpent } from "../account/DailyLimit";
import { body, byId, http } from "../api/client";
import type { EventOf } from "../api/types";
import { useSeat } from "../sharing/seat";
import { Button } from "../ui/Button";
import { ErrorNote, Note } from "../ui/Note";
import { Subject } from "../ui/Subject";

const ENDINGS = {
  done: { level: "info", text: "The reply is finished." },
  stopped: { level: "info", text: "You stopped the reply." },
  limit: { level: "warning", text: "The turn reached its limit." },
  error: { level: "error", text: "The reply failed." },
} as const;

interface Props {
  conversationId: string;
  event: EventOf<"turn_ended">;
  canRetry: boolean;
}

export function TurnEnding({ conversationId, event, canRetry }: Props) {
  const retry = useMutation({
    mutationFn: () => body(http.POST("/api/v1/conversations/{id}/retry", byId(conversationId))),
  });
  const { owner, role } = useSeat();
  const { level, text } = ENDINGS[event.reason];
  const stoppedBy = event.reason === "stopped" && role !== "owner" ? `${owner} stopped the reply.` : null;
  return (
    <div className="stack tight">
      <Note level={level} text={event.error ?? stoppedBy ?? text}>
        {canRetry && (
          <Subject value="the reply">
            <Button icon={RotateCw} busy={retry.isPending} onClick={() => retry.mutate()}>
              Retry
            </Button>
          </Subject>
        )}
      </Note>
      {canRetry && event.reason === "limit" && <RenewalIfSpent />}
      {canRetry && <ErrorNote error={retry.error} />}
    </div>
  );
}
