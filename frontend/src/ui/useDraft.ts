import { useState } from "react";
import { useMe } from "../account/me";
import { storage } from "../app/storage";

/** Text that outlives a reload. `place` must not change while the component is mounted. */
export function useDraft(place: string): [string, (text: string) => void] {
  const key = `${useMe().user.id}:draft:${place}`;
  const [text, setText] = useState(() => storage.get(key) ?? "");
  const keep = (next: string) => {
    setText(next);
    if (next) storage.set(key, next);
    else storage.remove(key);
  };
  return [text, keep];
}
