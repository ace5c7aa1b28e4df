import { Suspense, type ReactNode } from "react";
import { Boundary } from "./Boundary";
import { Note } from "./Note";

const failed = (
  <Note level="error" text="This part could not be loaded. Check that planloop is running, then reload." />
);

/** Holds a lazy component. `fallback` stands in while its script loads, and for good if it cannot. */
export function Deferred({ fallback, children }: { fallback?: ReactNode; children: ReactNode }) {
  return (
    <Boundary fallback={fallback ?? failed}>
      <Suspense fallback={fallback}>{children}</Suspense>
    </Boundary>
  );
}
