import { useSyncExternalStore } from "react";

// The style sheets switch to the narrow layout at the same width.
const wide = matchMedia("(width >= 760px)");

function subscribe(changed: () => void) {
  wide.addEventListener("change", changed);
  return () => wide.removeEventListener("change", changed);
}

/** Whether there is room for the sidebar. */
export function useWide(): boolean {
  return useSyncExternalStore(subscribe, () => wide.matches);
}
