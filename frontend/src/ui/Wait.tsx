import { Clock } from "lucide-react";
import type { Waiting } from "../api/types";
import { clockTime } from "../text/format";
import { InlineCode } from "../text/InlineCode";
import { useNow } from "./useNow";

/** What something waits for, and until when. */
export function Wait({ waiting: { reason, until } }: { waiting: Waiting }) {
  const now = useNow();
  return (
    <div className="wait tone-warn">
      <Clock role="img" aria-label="Waiting" />
      <p>
        <InlineCode text={reason} />{" "}
        {until && <time dateTime={until}>Waiting until {clockTime(new Date(until), now)}.</time>}
      </p>
    </div>
  );
}
