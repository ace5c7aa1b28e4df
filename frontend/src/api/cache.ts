import { MutationCache, QueryCache, QueryClient } from "@tanstack/react-query";
import { isSessionOver, isTransient } from "./client";

/** How often to ask again for what no socket reports. */
export const POLL_MS = { live: 2_000, calm: 10_000 };

/** The first word of each query key that holds something a user's action can change. */
type Subject = "me" | "conversations" | "sessions" | "tasks" | "inbox" | "repos" | "usage" | "tokens" | "admin";

/** Asks who is signed in again, which brings up the sign-in page, or the user who has taken over. */
export function recheckAccess(error: unknown) {
  if (isSessionOver(error)) void cache.invalidateQueries({ queryKey: ["me"] }, { cancelRefetch: false });
}

export const cache = new QueryClient({
  queryCache: new QueryCache({ onError: recheckAccess }),
  mutationCache: new MutationCache({ onError: recheckAccess }),
  defaultOptions: {
    // `navigator.onLine` says nothing about a server on this machine, so it must not pause requests.
    queries: { networkMode: "always", retry: (failures, error) => failures < 1 && isTransient(error) },
    mutations: { networkMode: "always" },
  },
});

export async function refresh(...subjects: Subject[]) {
  await Promise.all(subjects.map((subject) => cache.invalidateQueries({ queryKey: [subject] })));
}

/** The options that every list with a cursor shares. */
export const paged = {
  // Back needs every page that was shown, to find the reader's place.
  gcTime: 3_600_000,
  initialPageParam: undefined as string | undefined,
  getNextPageParam: (page: { next?: string | null }) => page.next ?? undefined,
};
