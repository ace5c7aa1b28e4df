// A view that covers the page has an entry of its own in the browser's history, so that Back closes it.

import { useEffect, useEffectEvent } from "react";

const state = () => history.state as { covered?: boolean } | null;

/** Going back takes a moment, and would take an entry that is added meanwhile with it. */
let left = Promise.resolve();

/** Leaves the entry of a view that is not open, as after a reload. Back would otherwise seem to do nothing. */
export function leaveClosedView() {
  left = left.then(async () => {
    if (!state()?.covered) return;
    history.back();
    await new Promise((resolve) => addEventListener("popstate", resolve, { once: true }));
  });
}

export function useBackCloses(wanted: boolean, onClose: () => void) {
  const close = useEffectEvent(onClose);
  useEffect(() => {
    if (!wanted) return;
    const open = new AbortController();
    void left.then(() => {
      if (open.signal.aborted) return;
      if (!state()?.covered) history.pushState({ ...state(), covered: true }, "");
      addEventListener("popstate", () => close(), { signal: open.signal });
    });
    return () => {
      open.abort();
      leaveClosedView();
    };
  }, [wanted]);
}
