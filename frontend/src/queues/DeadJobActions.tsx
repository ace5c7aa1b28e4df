import { useMutation } from "@tanstack/react-query";
import { RotateCw, Trash2 } from "lucide-react";
import { useState } from "react";
import { refresh } from "../api/cache";
import { body, byId, http } from "../api/client";
import type { JobRecord } from "../api/types";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { ErrorNote, Note } from "../ui/Note";
import { nameOf } from "./jobNames";

export function DeadJobActions({ job }: { job: JobRecord }) {
  const [discarding, setDiscarding] = useState(false);
  const settle = (action: "retry" | "discard") =>
    // After a refusal too, since the page was then behind.
    body(http.POST(`/api/v1/admin/jobs/{id}/${action}`, byId(job.id))).finally(() => refresh("admin", "tasks"));
  const retry = useMutation({ mutationFn: () => settle("retry") });
  return (
    <>
      {job.retry_refusal ? <Note level="info" text={job.retry_refusal} /> : <ErrorNote error={retry.error} />}
      <div className="row">
        {!job.retry_refusal && (
          <Button icon={RotateCw} busy={retry.isPending} onClick={() => retry.mutate()}>
            Retry
          </Button>
        )}
        <Button icon={Trash2} onClick={() => setDiscarding(true)}>
          Discard
        </Button>
      </div>
      {discarding && (
        <Confirm
          title="Discard this job?"
          text={`${nameOf(job)} cannot be retried afterwards. ${job.if_discarded ?? ""}`}
          confirm="Discard"
          action={() => settle("discard")}
          onClose={() => setDiscarding(false)}
        />
      )}
    </>
  );
}
