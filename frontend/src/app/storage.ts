/** `localStorage` where the browser allows it. When it is full or forbidden, nothing is kept and the app goes on. */
function attempt<T>(action: () => T, fallback: T): T {
  try {
    return action();
  } catch {
    return fallback;
  }
}

const PREFIX = "planloop:";

export const storage = {
  get: (key: string) => attempt(() => localStorage.getItem(PREFIX + key), null),
  set: (key: string, value: string) => attempt(() => localStorage.setItem(PREFIX + key, value), undefined),
  remove: (key: string) => attempt(() => localStorage.removeItem(PREFIX + key), undefined),
  keys: (start: string) =>
    attempt(() => Object.keys(localStorage), [])
      .filter((key) => key.startsWith(PREFIX + start))
      .map((key) => key.slice(PREFIX.length)),
};
