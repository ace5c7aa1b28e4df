import { useCallback, useMemo, useSyncExternalStore } from "react";
import { useMe } from "../account/me";
import { storage } from "../app/storage";

/** The drafts that are on the screen, by key. They work on where the browser stores nothing. */
const shown = new Map<string, { text: string; readers: Set<() => void> }>();

function read(key: string): string {
  return shown.get(key)?.text ?? storage.get(key) ?? "";
}

function show(key: string, text: string) {
  const draft = shown.get(key);
  if (!draft) return;
  draft.text = text;
  for (const notify of draft.readers) notify();
}

function watch(key: string, notify: () => void, followsTabs: boolean) {
  const draft = shown.get(key) ?? { text: read(key), readers: new Set() };
  shown.set(key, draft);
  draft.readers.add(notify);
  const follow = () => show(key, storage.get(key) ?? "");
  if (followsTabs) addEventListener("storage", follow);
  return () => {
    removeEventListener("storage", follow);
    draft.readers.delete(notify);
    if (draft.readers.size === 0) shown.delete(key);
  };
}

/** A function is given the draft as it is by then, which matters once a request has been waited for. */
type Change<T> = (next: T | ((present: T) => T)) => void;

/** Text that outlives a reload. Components that name the same `place` share it. */
export function useDraft(place: string, followsTabs = false): [string, Change<string>] {
  const key = `${useMe().user.id}:draft:${place}`;
  const subscribe = useCallback((notify: () => void) => watch(key, notify, followsTabs), [key, followsTabs]);
  const change = useCallback<Change<string>>(
    (next) => {
      const text = typeof next === "string" ? next : next(read(key));
      if (text) storage.set(key, text);
      else storage.remove(key);
      show(key, text);
    },
    [key],
  );
  return [useSyncExternalStore(subscribe, () => read(key)), change];
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** A draft of several parts; null without one. It follows other tabs, so that one does not undo another's parts. */
export function useDraftOf<T extends object>(place: string): [T | null, Change<T | null>] {
  const [text, setText] = useDraft(place, true);
  const change = useCallback<Change<T | null>>(
    (next) =>
      setText((present) => {
        const value = typeof next === "function" ? next(parse(present) as T | null) : next;
        return value ? JSON.stringify(value) : "";
      }),
    [setText],
  );
  return [useMemo(() => parse(text) as T | null, [text]), change];
}

/** What stays in a field once `sent` has been taken from it. More may have been typed while it was on its way. */
export function afterSending(sent: string, typed: string): string {
  const text = typed.trimStart();
  return text.startsWith(sent) ? text.slice(sent.length).trimStart() : typed;
}
