import { Gauge, LogOut, Pencil, Trash2, Users } from "lucide-react";
import { lazy, useState } from "react";
import type { Conversation } from "../api/types";
import { ShareButton } from "../sharing/ShareButton";
import { IconButton } from "../ui/Button";
import { Deferred } from "../ui/Deferred";
import type { DialogKind } from "./ConversationDialog";

const ConversationDialog = lazy(() => import("./ConversationDialog"));

export function ConversationActions({ conversation }: { conversation: Conversation }) {
  const [kind, setKind] = useState<DialogKind | null>(null);
  const isOwner = conversation.role === "owner";
  const sharing = isOwner ? "Share conversation" : "Who sees this conversation";
  return (
    <div className="row snug">
      <ShareButton variant="quiet" className="icon-only" icon={Users} aria-label={sharing} title={sharing} />
      {isOwner ? (
        <>
          <IconButton label="Rename conversation" icon={Pencil} onClick={() => setKind("rename")} />
          <IconButton label="Usage and summary" icon={Gauge} onClick={() => setKind("usage")} />
          <IconButton label="Delete conversation" icon={Trash2} onClick={() => setKind("delete")} />
        </>
      ) : (
        <IconButton label="Leave conversation" icon={LogOut} onClick={() => setKind("leave")} />
      )}
      {kind && (
        <Deferred>
          <ConversationDialog kind={kind} conversation={conversation} onClose={() => setKind(null)} />
        </Deferred>
      )}
    </div>
  );
}
