import { useQuery } from "@tanstack/react-query";
import { cache, POLL_MS } from "../api/cache";
import { body, http } from "../api/client";
import type { NotificationTarget } from "../api/types";

export type Address = Pick<NotificationTarget, "kind" | "url">;

const queryKey = ["notification-targets"];
const fetchTargets = async () => (await body(http.GET("/api/v1/me/notifications"))).targets;

export function useTargets() {
  return useQuery({
    queryKey,
    queryFn: fetchTargets,
    refetchInterval: ({ state }) => (state.data?.some(({ pending }) => pending) ? POLL_MS.live / 2 : POLL_MS.calm),
  });
}

async function show({ targets }: { targets: NotificationTarget[] }) {
  // A poll that is under way would bring the list as it was.
  await cache.cancelQueries({ queryKey });
  cache.setQueryData(queryKey, targets);
}

/** The server takes the whole list, so a change starts from a fresh one: another device may have added to it. */
export async function changeTargets(change: (present: NotificationTarget[]) => Address[]) {
  const targets = change(await fetchTargets()).map(({ kind, url }) => ({ kind, url }));
  await show(await body(http.PUT("/api/v1/me/notifications", { body: { targets } })));
}

export async function testTarget(id: string) {
  await show(await body(http.POST("/api/v1/me/notifications/test", { body: { id } })));
}
