import { useEffect, useRef } from "react";
import { navigate } from "wouter/use-browser-location";
import { cache } from "../api/cache";
import type { InboxItem } from "../api/types";
import { pageOf, useInbox } from "../inbox/inboxQuery";
import { withoutBackticks } from "../text/InlineCode";
import { rendererQuery } from "../text/useRenderer";
import { isOn, notify } from "./browser";

/** An item that says something new keeps its id, and gets a new time. */
const versionOf = ({ id, created_at }: InboxItem) => `${id} ${created_at}`;
const timeOf = ({ created_at }: InboxItem) => Date.parse(created_at);

async function wordsOf({ detail }: InboxItem): Promise<string> {
  const renderer = await cache.query(rendererQuery).catch(() => undefined);
  return withoutBackticks(renderer?.withoutMarks(detail) ?? detail);
}

async function announce(item: InboxItem) {
  const page = pageOf(item);
  if (!document.hidden && document.hasFocus() && location.pathname === page) return;
  // With the same tag, several tabs make one notification.
  const notice = notify(`${item.title} (${item.repo})`, { body: await wordsOf(item), tag: versionOf(item) });
  notice?.addEventListener("click", () => {
    focus();
    navigate(page);
    notice.close();
  });
}

/** Has the browser announce what comes into the inbox after this page was loaded, if the user has asked for that. */
export function useBrowserNotices(userId: string) {
  const items = useInbox().data?.items;
  // The time keeps out older items, which appear as more of the inbox is loaded.
  const known = useRef<{ since: number; versions: Set<string> }>(null);
  useEffect(() => {
    if (!items) return;
    known.current ??= { since: Math.max(0, ...items.map(timeOf)), versions: new Set() };
    const { since, versions } = known.current;
    for (const item of items) {
      const isNew = !item.read && timeOf(item) > since && !versions.has(versionOf(item));
      versions.add(versionOf(item));
      if (isNew && isOn(userId)) void announce(item);
    }
  }, [items, userId]);
}
