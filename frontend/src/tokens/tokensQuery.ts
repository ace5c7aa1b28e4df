import { useMutation, useQuery } from "@tanstack/react-query";
import { refresh } from "../api/cache";
import { body, http } from "../api/client";
import type { WantedToken } from "../api/types";

export function useTokens() {
  return useQuery({ queryKey: ["tokens"], queryFn: async () => (await body(http.GET("/api/v1/me/tokens"))).items });
}

/** Its answer holds the secret, which is forgotten with the page. */
export function useNewToken() {
  return useMutation({
    mutationFn: (wanted: WantedToken) => body(http.POST("/api/v1/me/tokens", { body: wanted })),
    onSuccess: () => refresh("tokens"),
    gcTime: 0,
  });
}
