import { Button } from "../ui/Button";
import type { Connection } from "./socket";

const STATES = {
  connecting: { label: "Connecting", tone: "neutral" },
  live: { label: "Live", tone: "good" },
  reconnecting: { label: "Reconnecting", tone: "warn" },
  offline: { label: "Offline", tone: "bad" },
};

export function ConnectionState({ state, onReconnect }: { state: Connection; onReconnect: () => void }) {
  const { label, tone } = STATES[state];
  return (
    <>
      <span className={`connection tone-${tone}`} role="status" aria-label="Connection">
        {label}
      </span>
      {state === "offline" && <Button onClick={onReconnect}>Reconnect</Button>}
    </>
  );
}
