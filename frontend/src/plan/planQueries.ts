// A revision never changes, so nothing here goes stale.

import { queryOptions, useQuery } from "@tanstack/react-query";
import { body, http } from "../api/client";

export function revisionQuery(id: string, revision: number) {
  return queryOptions({
    queryKey: ["revision", id, revision],
    queryFn: () => body(http.GET("/api/v1/sessions/{id}/revisions/{revision}", { params: { path: { id, revision } } })),
    staleTime: Infinity,
  });
}

export function usePlanDiff(id: string, from: number, to: number, wanted = true) {
  return useQuery({
    queryKey: ["plan-diff", id, from, to],
    queryFn: () => body(http.GET("/api/v1/sessions/{id}/diff", { params: { path: { id }, query: { from, to } } })),
    enabled: wanted && from > 0,
    staleTime: Infinity,
  });
}
