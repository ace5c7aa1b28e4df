import { lazy, memo } from "react";
import { Deferred } from "../ui/Deferred";

const load = () => import("./MarkdownTree");
const MarkdownTree = lazy(load);

/** Fetches the renderer ahead of the first reply. If that fails, `Markdown` shows plain text. */
export function preloadMarkdown() {
  load().catch(() => undefined);
}

export const Markdown = memo(function Markdown({ text }: { text: string }) {
  return (
    <div className="markdown">
      <Deferred fallback={<p className="verbatim">{text}</p>}>
        <MarkdownTree text={text} />
      </Deferred>
    </div>
  );
});
