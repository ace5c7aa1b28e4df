import { fromMarkdown } from "mdast-util-from-markdown";
import { useState } from "react";
import { MarkdownTree } from "./MarkdownTree";

const PART_CHARACTERS = 1_000;

/** The start of `text` whose blocks nothing that is added can change. It is empty if there are none. */
function settledStart(text: string): string {
  // Only a whole line says which block it belongs to: `2` may yet become the next item of a list.
  const lines = text.slice(0, text.lastIndexOf("\n") + 1);
  const starts = fromMarkdown(lines).children.map(({ position }) => position?.start.offset ?? 0);
  return text.slice(0, starts.findLast((start) => lines.endsWith("\n\n", start)) ?? 0);
}

/**
 * Markdown that is still being written. Parsing all of it for each word would hold up typing, so it is parsed in parts,
 * and only the last one again. A footnote or a link's definition in another part takes effect once the text is whole.
 */
export function GrowingTree({ text }: { text: string }) {
  const [parts, setParts] = useState<string[]>([]);
  const settled = parts.join("");
  if (!text.startsWith(settled)) {
    setParts([]);
    return null;
  }

  const rest = text.slice(settled.length);
  const part = rest.length > PART_CHARACTERS && rest.includes("\n\n") && settledStart(rest);
  if (part) setParts([...parts, part]);
  return [...parts, rest].map((each, index) => <MarkdownTree key={index} text={each} />);
}
