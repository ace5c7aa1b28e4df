import { useState } from "react";
import { TextDiff } from "../text/DiffView";
import { Loaded } from "../ui/Loaded";
import { Modal } from "../ui/Modal";
import { usePlanDiff } from "./planQueries";

interface Props {
  sessionId: string;
  revision: number;
  onClose: () => void;
}

export default function ChangesDialog({ sessionId, revision, onClose }: Props) {
  const [from, setFrom] = useState(revision - 1);
  const diff = usePlanDiff(sessionId, from, revision);
  const since = (
    <select aria-label="Compare with" value={from} onChange={(event) => setFrom(Number(event.target.value))}>
      {Array.from({ length: revision - 1 }, (_, index) => (
        <option key={index} value={index + 1}>
          Since revision {index + 1}
        </option>
      ))}
    </select>
  );
  return (
    <Modal title={`Changes in revision ${revision}`} size="large" actions={since} onClose={onClose}>
      <div className="file-view" tabIndex={0}>
        <Loaded query={diff}>
          {({ unified }) =>
            unified ? <TextDiff unified={unified} /> : <p className="muted padded">The two revisions are the same.</p>
          }
        </Loaded>
      </div>
    </Modal>
  );
}
