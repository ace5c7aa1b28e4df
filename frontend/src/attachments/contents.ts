// The contents of files that are not sent yet. They are too large for `localStorage`, so IndexedDB carries them over
// a reload. Where that is full or forbidden, they last as long as the page.

import { createStore, del, get, keys, set } from "idb-keyval";

const inMemory = new Map<string, ArrayBuffer>();
const store = createStore("planloop", "unsent-files");

async function attempt<T>(action: () => Promise<T>): Promise<T | undefined> {
  try {
    return await action();
  } catch {
    return undefined;
  }
}

export async function keepContent(key: string, content: ArrayBuffer) {
  inMemory.set(key, content);
  await attempt(() => set(key, content, store));
}

export async function contentOf(key: string): Promise<ArrayBuffer | undefined> {
  return inMemory.get(key) ?? (await attempt(() => get<ArrayBuffer>(key, store)));
}

export async function dropContentsExcept(isWanted: (key: string) => boolean) {
  await attempt(async () => {
    for (const key of await keys<string>(store)) if (!isWanted(key)) await del(key, store);
  });
}

export function dropContents(files: { key: string }[]) {
  for (const { key } of files) {
    inMemory.delete(key);
    void attempt(() => del(key, store));
  }
}
