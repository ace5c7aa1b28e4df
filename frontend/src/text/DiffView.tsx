import "react-diff-view/style/index.css";
import "./diff.css";
import { useMemo } from "react";
import { Decoration, Diff, Hunk, markEdits, parseDiff, tokenize, type FileData } from "react-diff-view";
import { useHighlighter } from "./useHighlighter";

/** The words of a file with more lines than this are not compared. */
const LONG_LINES = 600;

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

/** A unified diff of one text. With a file's `path`, it is highlighted. */
export function TextDiff({ unified, path }: { unified: string; path?: string }) {
  const files = useMemo(() => parseDiff(unified), [unified]);
  return files.map((file, index) => <Hunks key={index} file={file} path={path} />);
}
