import { useLayoutEffect, useState, type RefObject } from "react";
import { keepPlace, keptPlace, placeKey, type ScrollPlace } from "../app/scrollPlaces";

/** How long the content may take to grow back to where the reader was. */
const PATIENCE_MS = 10_000;

const offsetIn = (scroller: Element, row: Element) =>
  row.getBoundingClientRect().top - scroller.getBoundingClientRect().top;

function placeIn(scroller: HTMLElement): ScrollPlace {
  // A page has no rows of its own: those in it belong to a log that scrolls by itself.
  const rows = scroller.matches("[role=log]") ? [...scroller.querySelectorAll<HTMLElement>("[data-seq]")] : [];
  const row = rows.find((each) => offsetIn(scroller, each) + each.offsetHeight > 0);
  return { top: scroller.scrollTop, row: row && { seq: Number(row.dataset.seq), offset: offsetIn(scroller, row) } };
}

function topOf({ top, row }: ScrollPlace, scroller: HTMLElement): number {
  const found = row && scroller.querySelector(`[data-seq="${row.seq}"]`);
  if (!found) return top;

  // A block of a log has its full height only once it is in view, so it must not be passed.
  return scroller.scrollTop + offsetIn(scroller, found) + Math.min(-row.offset, found.clientHeight);
}

/**
 * Brings the reader back to where they were when they return to this visit of the page, as with Back. `name` tells a
 * page's scrolling elements apart. Each must have one child, which holds its content. No place is kept while
 * `followsEnd` holds.
 */
export function useKeptScroll(name: string, ref: RefObject<HTMLElement | null>, followsEnd?: RefObject<boolean>) {
  const [key] = useState(() => placeKey(name));

  useLayoutEffect(() => {
    const scroller = ref.current;
    if (!scroller) return;
    let wanted = keptPlace(key);
    let restored = { top: 0, height: 0 };
    // Parts of the page arrive one by one, above the place too, so reaching it once is not enough.
    const restore = () => {
      if (!wanted || followsEnd?.current) return;
      scroller.scrollTop = topOf(wanted, scroller);
      restored = { top: scroller.scrollTop, height: scroller.scrollHeight };
    };
    const yieldToReader = () => {
      if (scroller.scrollHeight === restored.height && scroller.scrollTop !== restored.top) wanted = undefined;
    };
    const keep = () => keepPlace(key, followsEnd?.current ? undefined : (wanted ?? placeIn(scroller)));

    restore();
    const growth = new ResizeObserver(restore);
    if (scroller.firstElementChild) growth.observe(scroller.firstElementChild);
    const timer = setTimeout(() => (wanted = undefined), PATIENCE_MS);
    scroller.addEventListener("scroll", yieldToReader, { passive: true });
    addEventListener("pagehide", keep);
    return () => {
      keep();
      growth.disconnect();
      clearTimeout(timer);
      scroller.removeEventListener("scroll", yieldToReader);
      removeEventListener("pagehide", keep);
    };
  }, [key, ref, followsEnd]);
}
