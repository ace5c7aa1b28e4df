import { X } from "lucide-react";
import { useMe } from "../account/me";
import { IconButton } from "../ui/Button";
import { Note } from "../ui/Note";
import { isImage } from "./picked";
import type { Picking } from "./usePicked";

const MOST_REFUSALS = 3;
const NO_VISION = "This model cannot see images. It gets their names only, so say in words what matters in them.";

/** What the writer of a message should know about its files. */
export function PickingNotes({ picking: { files, refusals, dismissRefusals } }: { picking: Picking }) {
  const { vision } = useMe();
  const unnamed = refusals.length - MOST_REFUSALS;
  const lines =
    unnamed > 0 ? [...refusals.slice(0, MOST_REFUSALS), `${unnamed} more could not be attached.`] : refusals;
  return (
    <>
      {lines.length > 0 && (
        <Note level="error" text={lines.join("\n")}>
          <IconButton label="Dismiss" icon={X} onClick={dismissRefusals} />
        </Note>
      )}
      {!vision && files.some(isImage) && <Note level="warning" text={NO_VISION} />}
    </>
  );
}
