import { useEffect, useState } from "react";

/**
 * Whether the component has been drawn once. The browser then knows its height, so it may skip it while it is far from
 * the screen, and no scroll position rests on a guess.
 */
export function useMeasured(): boolean {
  const [isMeasured, setMeasured] = useState(false);
  useEffect(() => {
    // The first frame's callback comes before its layout.
    let frame = requestAnimationFrame(() => {
      frame = requestAnimationFrame(() => setMeasured(true));
    });
    return () => cancelAnimationFrame(frame);
  }, []);
  return isMeasured;
}
