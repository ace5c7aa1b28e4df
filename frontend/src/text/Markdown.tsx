import { memo } from "react";
import { cache } from "../api/cache";
import { Boundary } from "../ui/Boundary";
import { InlineCode } from "./InlineCode";
import { rendererQuery, useRenderer } from "./useRenderer";

/** Fetches the renderer ahead of the first reply. If that fails, `Markdown` shows plain text. */
export function preloadMarkdown() {
  cache.query(rendererQuery).catch(() => undefined);
}

export const Markdown = memo(function Markdown({ text, growing }: { text: string; growing?: boolean }) {
  const { data: renderer, isPending } = useRenderer();
  const Tree = growing ? renderer?.GrowingTree : renderer?.MarkdownTree;
  const plain = (
    <p className={isPending ? "verbatim unrendered" : "verbatim"}>
      <InlineCode text={text} />
    </p>
  );
  return (
    <div className="markdown">
      <Boundary fallback={plain}>{Tree ? <Tree text={text} /> : plain}</Boundary>
    </div>
  );
});
