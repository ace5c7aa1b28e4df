import { InlineCode } from "./InlineCode";
import { useRenderer, useWithoutMarks } from "./useRenderer";

/** Text that may hold a model's Markdown, for a place that has room for neither blocks nor links. */
export function Preview({ text }: { text: string }) {
  return (
    <span className={useRenderer().isPending ? "unrendered" : undefined}>
      <InlineCode text={useWithoutMarks(text)} />
    </span>
  );
}
