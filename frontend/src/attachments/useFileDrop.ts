import { useEffect, useEffectEvent, useState } from "react";

/** Takes files that are dropped anywhere on the page, since a near miss would open them in its place. */
export function useFileDrop(onFiles: (files: File[]) => void): { isOver: boolean } {
  // Each element that the pointer enters or leaves has an event of its own.
  const [depth, setDepth] = useState(0);

  const follow = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    if (event.type === "dragenter") setDepth((entered) => entered + 1);
    if (event.type === "dragleave") setDepth((entered) => Math.max(0, entered - 1));
    if (event.type !== "drop") return;
    setDepth(0);
    onFiles([...event.dataTransfer.files]);
  });

  useEffect(() => {
    const listening = new AbortController();
    for (const type of ["dragenter", "dragover", "dragleave", "drop"] as const) {
      addEventListener(type, (event) => follow(event), { signal: listening.signal });
    }
    return () => listening.abort();
  }, []);

  return { isOver: depth > 0 };
}
