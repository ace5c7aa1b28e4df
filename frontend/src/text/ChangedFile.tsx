import { ChevronRight } from "lucide-react";
import { memo, useState } from "react";
import type { FileChange } from "../api/types";
import { Badge } from "../ui/Badge";
import { TextDiff } from "./DiffView";
import { Path } from "./Path";

const KINDS = { added: "New", removed: "Deleted", renamed: "Renamed", modified: null };

const PLAIN_MODE = "100644";
const MODES: Record<string, string> = {
  [PLAIN_MODE]: "plain file",
  "100755": "executable",
  "120000": "symbolic link",
  "160000": "submodule",
};

const modeName = (mode: string) => (mode in MODES ? `${MODES[mode]} (${mode})` : mode);

/** Nothing for a plain file that comes or goes, or a mode that stays. */
function modeNews({ old_mode, new_mode }: FileChange): string | null {
  if (old_mode && new_mode) return `Mode changed from ${modeName(old_mode)} to ${modeName(new_mode)}`;
  const mode = new_mode ?? old_mode;
  return mode && mode !== PLAIN_MODE ? `Mode: ${modeName(mode)}` : null;
}

function whyNoLines({ change, added, removed, binary, left_out }: FileChange): string | null {
  if (binary) return "It is a binary file.";
  if (added + removed > 0) return left_out ? "Its changes are left out, because the diff is too long." : null;
  return change === "added" || change === "removed" ? "It is an empty file." : "Its content is the same.";
}

export function LineCounts({ added, removed }: Pick<FileChange, "added" | "removed">) {
  return (
    <span className="line-counts">
      <span className="mark tone-good">+{added.toLocaleString()}</span>{" "}
      <span className="mark tone-bad">−{removed.toLocaleString()}</span>
    </span>
  );
}

function Content({ file, patch }: { file: FileChange; patch: string }) {
  const why = whyNoLines(file);
  return why ? <p className="muted padded">{why}</p> : <TextDiff unified={patch} path={file.path} />;
}

interface Props {
  file: FileChange;
  patch: string;
  /** Until the reader opens or folds it. */
  startsOpen: boolean;
}

export const ChangedFile = memo(function ChangedFile({ file, patch, startsOpen }: Props) {
  const [chosen, choose] = useState<boolean>();
  const open = chosen ?? startsOpen;
  const { path, old_path, change, binary, left_out } = file;
  const mode = modeNews(file);
  return (
    <details
      className="card file-diff"
      open={open}
      onToggle={({ currentTarget }) => currentTarget.open !== open && choose(currentTarget.open)}
    >
      <summary>
        <ChevronRight className="chevron" />
        <div className="grow">
          <div className="row">
            <Path path={path} />
            {KINDS[change] && <Badge label={KINDS[change]} />}
            {left_out && <Badge tone="warn" label="Left out" />}
            {binary ? <span className="line-counts muted">binary</span> : <LineCounts {...file} />}
          </div>
          {old_path && (
            <p className="row muted small">
              <span className="file-origin">From</span> <Path path={old_path} />
            </p>
          )}
          {mode && <p className="muted small">{mode}</p>}
        </div>
      </summary>
      {open && <Content file={file} patch={patch} />}
    </details>
  );
});
