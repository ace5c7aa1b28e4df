import type { LanguageFn } from "highlight.js";
import { toJsxRuntime } from "hast-util-to-jsx-runtime";
import { createLowlight } from "lowlight";
import type { ReactNode } from "react";
import { Fragment, jsx, jsxs } from "react/jsx-runtime";

export function createHighlighter(name: string, grammar: LanguageFn) {
  const lowlight = createLowlight({ [name]: grammar });
  const tree = (code: string) => lowlight.highlight(name, code);
  return { tree, render: (code: string) => toJsxRuntime(tree(code), { Fragment, jsx, jsxs }) as ReactNode };
}
