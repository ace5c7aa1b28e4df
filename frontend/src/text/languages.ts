import type { LanguageFn } from "highlight.js";

type Grammar = () => Promise<{ default: LanguageFn }>;

/** Each grammar is a script of its own, under the names of its code fences and file endings. */
const GRAMMARS: Record<string, Grammar> = {
  "bash sh shell zsh console": () => import("highlight.js/lib/languages/bash"),
  "cpp c h cc cxx hpp c++": () => import("highlight.js/lib/languages/cpp"),
  "csharp cs": () => import("highlight.js/lib/languages/csharp"),
  "css scss": () => import("highlight.js/lib/languages/css"),
  "diff patch": () => import("highlight.js/lib/languages/diff"),
  dockerfile: () => import("highlight.js/lib/languages/dockerfile"),
  "elixir ex exs": () => import("highlight.js/lib/languages/elixir"),
  "go golang": () => import("highlight.js/lib/languages/go"),
  "ini toml cfg": () => import("highlight.js/lib/languages/ini"),
  java: () => import("highlight.js/lib/languages/java"),
  "json jsonc": () => import("highlight.js/lib/languages/json"),
  "kotlin kt kts": () => import("highlight.js/lib/languages/kotlin"),
  "makefile make mk": () => import("highlight.js/lib/languages/makefile"),
  "markdown md": () => import("highlight.js/lib/languages/markdown"),
  php: () => import("highlight.js/lib/languages/php"),
  "python py pyi": () => import("highlight.js/lib/languages/python"),
  "ruby rb": () => import("highlight.js/lib/languages/ruby"),
  "rust rs": () => import("highlight.js/lib/languages/rust"),
  scala: () => import("highlight.js/lib/languages/scala"),
  sql: () => import("highlight.js/lib/languages/sql"),
  swift: () => import("highlight.js/lib/languages/swift"),
  "typescript ts tsx mts javascript js jsx mjs cjs": () => import("highlight.js/lib/languages/typescript"),
  "xml html svg vue": () => import("highlight.js/lib/languages/xml"),
  "yaml yml": () => import("highlight.js/lib/languages/yaml"),
};

/** The grammar for a code fence's name or a file's path. */
export function grammarFor(nameOrPath: string): { name: string; load: Grammar } | undefined {
  const ending = nameOrPath.toLowerCase().split(/[./]/).pop() ?? "";
  const found = Object.entries(GRAMMARS).find(([names]) => names.split(" ").includes(ending));
  return found && { name: found[0].replace(/ .*/, ""), load: found[1] };
}
