// A revision never changes, so nothing here goes stale.

import { queryOptions, useQuery } from "@tanstack/react-query";
import { POLL_MS } from "../api/cache";
import { body, http } from "../api/client";

export function revisionQuery(id: string, revision: number) {
  return queryOptions({
    queryKey: ["revision", id, revision],
    queryFn: () => body(http.GET("/api/v1/sessions/{id}/revisions/{revision}", { params: { path: { id, revision } } })),
    staleTime: Infinity,
  });
}

export function planDiffQuery(id: string, from: number, to: number) {
  return queryOptions({
    queryKey: ["plan-diff", id, from, to],
    queryFn: () => body(http.GET("/api/v1/sessions/{id}/diff", { params: { path: { id }, query: { from, to } } })),
    staleTime: Infinity,
    refetchInterval: ({ state }) => state.status === "error" && POLL_MS.calm,
  });
}

export function usePlanDiff(id: string, from: number, to: number, wanted = true) {
  return useQuery({ ...planDiffQuery(id, from, to), enabled: wanted && from > 0 });
}
