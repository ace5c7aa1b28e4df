import { queryOptions, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";

// Not `lazy`: that shows its fallback at first even if the script is there already.
export const rendererQuery = queryOptions({
  queryKey: ["markdown-renderer"],
  queryFn: () => import("./renderer"),
  staleTime: Infinity,
  gcTime: Infinity,
  retryOnMount: false,
});

export function useRenderer() {
  return useQuery(rendererQuery);
}

/** A text without its Markdown marks, once the renderer has loaded. */
export function useWithoutMarks(text: string): string {
  const renderer = useRenderer().data;
  return useMemo(() => renderer?.withoutMarks(text) ?? text, [renderer, text]);
}
