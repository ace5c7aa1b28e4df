import { useQuery } from "@tanstack/react-query";
import { body, http } from "../api/client";
import type { Agent } from "../api/types";

/** The list changes only when the server is restarted with another file. */
const FRESH_MS = 60_000;

/** The installation's agents: none until they have loaded, and if they cannot be. */
export function useAgents(): Agent[] {
  const { data } = useQuery({
    queryKey: ["agents"],
    queryFn: () => body(http.GET("/api/v1/agents")),
    staleTime: FRESH_MS,
  });
  return data?.items ?? [];
}
