import type { Nodes } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";

/** Each level of nesting is a call, and a text can nest once for each character. */
const MOST_DEPTH = 20;

const startOf = (node: Nodes) => node.position?.start.offset ?? 0;
const endOf = (node: Nodes) => node.position?.end.offset ?? 0;

function unmarked(node: Nodes, source: string, depth: number): string {
  const [start, end] = [startOf(node), endOf(node)];
  const children: Nodes[] = "children" in node && depth < MOST_DEPTH ? node.children : [];
  const [first, last] = [children[0], children.at(-1)];
  if (!first || !last) return source.slice(start, end);

  const inner = children
    .map((child, index) => {
      const next = children[index + 1];
      return unmarked(child, source, depth + 1) + (next ? source.slice(endOf(child), startOf(next)) : "");
    })
    .join("");
  const opening = source.slice(start, startOf(first));
  const isEmphasis = node.type === "strong" || node.type === "emphasis";
  // The marks in `__init__.py`, `2*3*4` and `src/*/a/*` are meant as they stand.
  if (isEmphasis && opening.startsWith("*") && !/[\w/]/.test(source.charAt(start - 1))) return inner;
  if (node.type === "heading" && opening) return inner;
  if (node.type === "link" && opening === "[") return `${inner} (${node.url})`;
  return opening + inner + source.slice(endOf(last), end);
}

/**
 * Markdown without its marks of emphasis, headings and links. All else stays as written, backticks included, since the
 * server's messages mix a model's words with paths and the output of commands.
 */
export function withoutMarks(markdown: string): string {
  return unmarked(fromMarkdown(markdown), markdown, 0);
}
