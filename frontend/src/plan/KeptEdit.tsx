import { Button } from "../ui/Button";
import { Note } from "../ui/Note";
import { DiscardEdit } from "./DiscardEdit";
import { useKeptEdit } from "./edit";

interface Props {
  sessionId: string;
  /** Whether it can still be saved. */
  live: boolean;
  onOpen: () => void;
}

export function KeptEdit({ sessionId, live, onOpen }: Props) {
  const [edit, keep] = useKeptEdit(sessionId);
  if (!edit) return null;
  return (
    <Note level="info" text={live ? "You have an unsaved edit of this plan." : "Your edit of this plan was not saved."}>
      <div className="row">
        <Button onClick={onOpen}>{live ? "Resume edit" : "Show edit"}</Button>
        <DiscardEdit label="Discard edit" onDiscard={() => keep(null)} />
      </div>
    </Note>
  );
}
