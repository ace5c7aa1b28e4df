import { useInfiniteQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { paged, POLL_MS, refresh } from "../api/cache";
import { body, http } from "../api/client";
import type { InboxItem } from "../api/types";

/** The inbox. Only one caller at a time should ask to `poll`, as each would keep a timer of its own. */
export function useInbox({ poll = false } = {}) {
  return useInfiniteQuery({
    queryKey: ["inbox"],
    queryFn: ({ pageParam: cursor }) => body(http.GET("/api/v1/inbox", { params: { query: { cursor } } })),
    ...paged,
    select: ({ pages }) => ({ items: pages.flatMap((page) => page.items), unread: pages[0]?.unread ?? 0 }),
    staleTime: POLL_MS.live,
    refetchInterval: poll && POLL_MS.calm / 2,
    // The count in the tab's title matters most while the tab is hidden.
    refetchIntervalInBackground: true,
  });
}

/** Where an item is dealt with. */
export function pageOf({ task_id, conversation_id }: InboxItem): string {
  return task_id ? `/tasks/${task_id}` : `/conversations/${conversation_id}`;
}

export function useUnread(): number {
  return useInbox().data?.unread ?? 0;
}

export async function markRead(ids: string[]) {
  await body(http.POST("/api/v1/inbox/read", { body: { ids } }));
  await refresh("inbox");
}

/** Marks the items that this page shows as read, while the user can see it. */
export function useMarkRead(shows: (item: InboxItem) => boolean) {
  const unread = useInbox().data?.items.filter((item) => !item.read && shows(item));
  const ids = unread?.map((item) => item.id).join() ?? "";
  useEffect(() => {
    if (!ids) return;
    const mark = () => {
      // An item that could not be marked stays unread, which is all that the user needs to know.
      if (!document.hidden) markRead(ids.split(",")).catch(() => undefined);
    };
    mark();
    document.addEventListener("visibilitychange", mark);
    return () => document.removeEventListener("visibilitychange", mark);
  }, [ids]);
}
