import type { Queue, QueueStatus } from "../api/types";
import { Note } from "../ui/Note";

function warning(unserved: Queue[], all: number): string {
  if (unserved.length === all) return "No worker is running, so every job waits. Start one with `planloop worker`.";
  const names = new Intl.ListFormat("en", { type: "disjunction" }).format(unserved);
  const command = `planloop worker --queues ${unserved.join()}`;
  return `No worker serves the ${names} queue, so those jobs wait. Start one with \`${command}\`.`;
}

export function Unserved({ statuses }: { statuses: QueueStatus[] }) {
  const unserved = statuses.filter(({ workers }) => workers === 0).map(({ queue }) => queue);
  return unserved.length > 0 && <Note level="error" text={warning(unserved, statuses.length)} />;
}
