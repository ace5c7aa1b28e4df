import { skipToken, useQuery } from "@tanstack/react-query";
import { useDeferredValue } from "react";
import { grammarFor } from "./languages";

/** Highlighting runs on the main thread, so longer text stays plain. */
const MOST_CHARACTERS = 150_000;

/** The highlighter for a code fence's name or a file's path, once it has loaded. */
export function useHighlighter(nameOrPath: string | undefined, characters: number) {
  const grammar = nameOrPath && characters <= MOST_CHARACTERS ? grammarFor(nameOrPath) : undefined;
  const { data } = useQuery({
    queryKey: ["highlighter", grammar?.name],
    queryFn: grammar
      ? async () => {
          const [{ createHighlighter }, module] = await Promise.all([import("./highlighter"), grammar.load()]);
          return createHighlighter(grammar.name, module.default);
        }
      : skipToken,
    staleTime: Infinity,
  });
  // It reaches every block of the page at once, and colour can wait for a key.
  return useDeferredValue(data);
}
