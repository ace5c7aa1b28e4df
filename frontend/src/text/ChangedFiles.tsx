import { useMemo, useState } from "react";
import type { FileChange } from "../api/types";
import { Button } from "../ui/Button";
import { useMeasured } from "../ui/useMeasured";
import { ChangedFile, LineCounts } from "./ChangedFile";
import { count } from "./format";
import { patchesByPath } from "./gitDiff";

/** What may be open at first. Drawing lines is what takes the time, so the rest is drawn when it is opened. */
const OPEN = { files: 20, lines: 1_200, linesOfOne: 600, charactersOfOne: 50_000 };
const FILES_AT_ONCE = 500;

function rowsOf(files: FileChange[], diff: string) {
  const patches = patchesByPath(diff);
  // A folded file takes a line too.
  let linesLeft = OPEN.lines - Math.min(files.length, FILES_AT_ONCE);
  return files.map((file, index) => {
    const patch = patches.get(file.path) ?? "";
    const isCandidate = index < OPEN.files && !file.left_out && patch.length <= OPEN.charactersOfOne;
    const lines = isCandidate ? patch.split("\n").length : Infinity;
    const startsOpen = lines <= Math.min(linesLeft, OPEN.linesOfOne);
    if (startsOpen) linesLeft -= lines;
    return { file, patch, startsOpen };
  });
}

/** Every file of a change. `diff` is git's text for those that are not left out. */
export function ChangedFiles({ files, diff }: { files: FileChange[]; diff: string }) {
  const rows = useMemo(() => rowsOf(files, diff), [files, diff]);
  const [shown, setShown] = useState(FILES_AT_ONCE);
  const isMeasured = useMeasured();
  const total = (of: "added" | "removed") => files.reduce((sum, file) => sum + file[of], 0);
  return (
    <div className={isMeasured ? "stack measured" : "stack"}>
      <p className="row muted">
        {count(files.length, "file")} changed <LineCounts added={total("added")} removed={total("removed")} />
      </p>
      {rows.slice(0, shown).map((row) => (
        <ChangedFile key={`${row.file.change} ${row.file.path}`} {...row} />
      ))}
      {rows.length > shown && (
        <Button variant="quiet" onClick={() => setShown(shown + FILES_AT_ONCE)}>
          Show {count(Math.min(rows.length - shown, FILES_AT_ONCE), "more file")}
        </Button>
      )}
    </div>
  );
}
