import { useCallback, useLayoutEffect, useRef, useState } from "react";
import { keptPlace, placeKey } from "../app/scrollPlaces";
import { useKeptScroll } from "./useKeptScroll";

const NEAR_END_PX = 48;

/**
 * Keeps a scrolling element at its end as its content grows, until the reader scrolls away. Back returns to
 * where they then were.
 */
export function useFollow(name: string) {
  const scroller = useRef<HTMLDivElement>(null);
  const [atEnd, setAtEnd] = useState(() => !keptPlace(placeKey(name)));
  const follows = useRef(atEnd);
  useKeptScroll(name, scroller, follows);

  const setFollowing = useCallback((following: boolean) => {
    follows.current = following;
    setAtEnd(following);
    if (following) scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }, []);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element?.firstElementChild) return;
    const gap = () => element.scrollHeight - element.scrollTop - element.clientHeight;
    let lastTop = 0;
    const onScroll = () => {
      // Growth alone widens the gap too, so only a move upwards lets go of the end.
      if (gap() < NEAR_END_PX) follows.current = true;
      else if (element.scrollTop < lastTop) follows.current = false;
      lastTop = element.scrollTop;
      setAtEnd(follows.current);
    };
    const onResize = () => {
      if (follows.current) element.scrollTop = element.scrollHeight;
      onScroll();
    };
    const observer = new ResizeObserver(onResize);
    observer.observe(element);
    observer.observe(element.firstElementChild);
    element.addEventListener("scroll", onScroll, { passive: true });
    return () => {
      observer.disconnect();
      element.removeEventListener("scroll", onScroll);
    };
  }, []);

  return { scroller, atEnd, setFollowing };
}
