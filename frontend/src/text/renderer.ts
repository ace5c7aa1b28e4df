// All that needs the Markdown parser, which is loaded on demand: see `useRenderer`.

export { GrowingTree } from "./GrowingTree";
export { MarkdownTree } from "./MarkdownTree";
export { withoutMarks } from "./withoutMarks";
