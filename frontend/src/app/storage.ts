/** The browser's storage, where it allows that. When it is full or forbidden, nothing is kept and the app goes on. */
function attempt<T>(action: () => T, fallback: T): T {
  try {
    return action();
  } catch {
    return fallback;
  }
}

const PREFIX = "planloop:";

function storageIn(area: () => Storage) {
  let closed: string | undefined;
  const remove = (key: string) => attempt(() => area().removeItem(PREFIX + key), undefined);
  const keys = (start: string) =>
    attempt(() => Object.keys(area()), [])
      .filter((key) => key.startsWith(PREFIX + start))
      .map((key) => key.slice(PREFIX.length));
  return {
    get: (key: string) => attempt(() => area().getItem(PREFIX + key), null),
    set: (key: string, value: string) => {
      if (!closed || !key.startsWith(closed)) attempt(() => area().setItem(PREFIX + key, value), undefined);
    },
    remove,
    keys,
    /** Removes the keys that begin with `start`. What is still under way on this page cannot bring them back. */
    close: (start: string) => {
      closed = start;
      keys(start).forEach(remove);
    },
  };
}

export const storage = storageIn(() => localStorage);

/** For this tab alone. */
export const tabStorage = storageIn(() => sessionStorage);
