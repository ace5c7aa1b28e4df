import { useCallback, useEffect, useRef, type RefObject } from "react";

/**
 * Gives the newest event that the user has been shown. Approval in words rests on it, so an event does not count
 * while its row, marked by `data-seq`, has only ever been below the visible part of the thread.
 */
export function useSeen(scrollerRef: RefObject<HTMLElement | null>, newest: number): () => number {
  const seen = useRef(0);

  const measure = useCallback(() => {
    const scroller = scrollerRef.current;
    if (!scroller) return seen.current;
    const { bottom } = scroller.getBoundingClientRect();
    const rows = scroller.querySelectorAll<HTMLElement>("[data-seq]");
    let shown = newest;
    for (let index = rows.length - 1; index >= 0 && shown > seen.current; index--) {
      const row = rows.item(index);
      if (row.getBoundingClientRect().top < bottom) break;
      shown = Math.min(shown, Number(row.dataset.seq) - 1);
    }
    seen.current = Math.max(seen.current, shown);
    return seen.current;
  }, [scrollerRef, newest]);

  useEffect(() => {
    const element = scrollerRef.current;
    const frame = requestAnimationFrame(measure);
    element?.addEventListener("scroll", measure, { passive: true });
    return () => {
      cancelAnimationFrame(frame);
      element?.removeEventListener("scroll", measure);
    };
  }, [scrollerRef, measure]);

  return measure;
}
