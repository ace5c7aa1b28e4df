import { ListX } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { NoAccess } from "../account/NoAccess";
import type { ApiError } from "../api/client";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { Empty } from "../ui/Empty";
import { Note } from "../ui/Note";
import { Page } from "../ui/Page";
import { actOnTask } from "./taskActions";

/** The page of a task that the user may not see, or no longer. Its owner can still stop it. */
export function ShutOut({ id, refusal, retry }: { id: string; refusal: ApiError; retry: () => unknown }) {
  const [asking, setAsking] = useState(false);
  const [cancelled, setCancelled] = useState(false);
  if (refusal.status === 404) {
    return (
      <Page title="Task">
        <Empty icon={ListX} title="There is no such task">
          It was deleted with its conversation, it is not shared with you, or you may not read its repository.{" "}
          <Link href="/tasks">See your tasks</Link>.
        </Empty>
      </Page>
    );
  }
  return (
    <Page title="Task">
      {cancelled && <Note level="info" text="The task is cancelled." />}
      <NoAccess refusal={refusal} retry={retry}>
        {!cancelled && (
          <Button variant="quiet" onClick={() => setAsking(true)}>
            Cancel task
          </Button>
        )}
      </NoAccess>
      {asking && (
        <Confirm
          title="Cancel this task?"
          text="Any run is stopped, and what the task opened on the forge is closed. A cancelled task cannot be started again."
          confirm="Cancel task"
          action={() => actOnTask(id, { action: "cancel" }).then(() => setCancelled(true))}
          onClose={() => setAsking(false)}
        />
      )}
    </Page>
  );
}
