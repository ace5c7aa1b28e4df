import { Gauge, Pencil, Trash2 } from "lucide-react";
import { lazy, useState } from "react";
import type { Conversation } from "../api/types";
import { IconButton } from "../ui/Button";
import { Deferred } from "../ui/Deferred";
import type { DialogKind } from "./ConversationDialog";

const ConversationDialog = lazy(() => import("./ConversationDialog"));

export function ConversationActions({ conversation }: { conversation: Conversation }) {
  const [kind, setKind] = useState<DialogKind | null>(null);
  return (
    <div className="row snug">
      <IconButton label="Rename conversation" icon={Pencil} onClick={() => setKind("rename")} />
      <IconButton label="Usage and summary" icon={Gauge} onClick={() => setKind("usage")} />
      <IconButton label="Delete conversation" icon={Trash2} onClick={() => setKind("delete")} />
      {kind && (
        <Deferred>
          <ConversationDialog kind={kind} conversation={conversation} onClose={() => setKind(null)} />
        </Deferred>
      )}
    </div>
  );
}
