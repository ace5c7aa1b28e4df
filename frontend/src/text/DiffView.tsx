import "react-diff-view/style/index.css";
import "./diff.css";
import { ChevronRight } from "lucide-react";
import { useMemo, useState } from "react";
import { Decoration, Diff, Hunk, markEdits, parseDiff, tokenize, type FileData } from "react-diff-view";
import { Badge } from "../ui/Badge";
import { count } from "./format";
import { parseGitDiff } from "./gitDiff";
import { useHighlighter } from "./useHighlighter";

/** A file with more lines than this starts folded, and its words are not compared. */
const LONG_LINES = 600;
const OPEN_FILES = 20;

const KINDS = { add: "New", delete: "Deleted", rename: "Renamed", copy: "Copied", modify: null };

function Hunks({ file, path }: { file: FileData; path?: string }) {
  const changes = file.hunks.flatMap((hunk) => hunk.changes);
  const characters = changes.reduce((sum, change) => sum + change.content.length, 0);
  const highlighter = useHighlighter(path, characters);
  const short = changes.length <= LONG_LINES;
  const tokens = useMemo(() => {
    const enhancers = short ? [markEdits(file.hunks)] : [];
    if (!highlighter) return tokenize(file.hunks, { enhancers });
    const refractor = { highlight: (code: string) => highlighter.tree(code).children };
    return tokenize(file.hunks, { enhancers, highlight: true, refractor, language: "" });
  }, [file, highlighter, short]);
  return (
    <Diff viewType="unified" diffType={file.type} hunks={file.hunks} tokens={tokens}>
      {(hunks) =>
        hunks.flatMap((hunk) => [
          <Decoration key={`head ${hunk.content}`}>{hunk.content}</Decoration>,
          <Hunk key={hunk.content} hunk={hunk} />,
        ])
      }
    </Diff>
  );
}

function FileDiff({ file, early }: { file: FileData; early: boolean }) {
  const path = file.newPath;
  const changes = file.hunks.flatMap((hunk) => hunk.changes);
  const lines = (type: string) => changes.filter((change) => change.type === type).length;
  const [open, setOpen] = useState(early && changes.length <= LONG_LINES);
  return (
    <details className="card file-diff" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight className="chevron" />
        <code className="truncate">{file.type === "rename" ? `${file.oldPath} → ${path}` : path}</code>
        {KINDS[file.type] && <Badge label={KINDS[file.type]} />}
        <span className="line-counts">
          <span className="mark tone-good">+{lines("insert")}</span>{" "}
          <span className="mark tone-bad">−{lines("delete")}</span>
        </span>
      </summary>
      {changes.length === 0 && <p className="muted padded">No lines to show: it is binary, empty, or only moved.</p>}
      {changes.length > 0 && open && <Hunks file={file} path={path} />}
    </details>
  );
}

/** A git diff of any number of files. */
export function GitDiff({ diff }: { diff: string }) {
  const files = useMemo(() => parseGitDiff(diff), [diff]);
  return (
    <div className="stack">
      <p className="muted">{count(files.length, "file")} changed</p>
      {files.map((file, index) => (
        <FileDiff key={`${file.type} ${file.newPath}`} file={file} early={index < OPEN_FILES} />
      ))}
    </div>
  );
}

/** A unified diff of one text. */
export function TextDiff({ unified }: { unified: string }) {
  const [file] = useMemo(() => parseDiff(unified), [unified]);
  return file && <Hunks file={file} />;
}
