import { useState } from "react";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { Note } from "../ui/Note";
import { useKeptEdit } from "./edit";

interface Props {
  sessionId: string;
  /** Whether it can still be saved. */
  live: boolean;
  onOpen: () => void;
}

export function KeptEdit({ sessionId, live, onOpen }: Props) {
  const [edit, keep] = useKeptEdit(sessionId);
  const [asking, setAsking] = useState(false);
  if (!edit) return null;
  return (
    <Note level="info" text={live ? "You have an unsaved edit of this plan." : "Your edit of this plan was not saved."}>
      <div className="row">
        <Button onClick={onOpen}>{live ? "Resume edit" : "Show edit"}</Button>
        <Button onClick={() => setAsking(true)}>Discard edit</Button>
      </div>
      {asking && (
        <Confirm
          title="Discard your edit?"
          text="What you changed is lost. The plan stays as it is."
          confirm="Discard"
          action={() => {
            keep(null);
            return Promise.resolve();
          }}
          onClose={() => setAsking(false)}
        />
      )}
    </Note>
  );
}
