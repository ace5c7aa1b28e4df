import { lazy, type ComponentProps } from "react";
import { Deferred } from "./Deferred";

const ConfirmDialog = lazy(() => import("./ConfirmDialog"));

/** Asks before an action that cannot be undone. */
export function Confirm(props: ComponentProps<typeof ConfirmDialog>) {
  return (
    <Deferred>
      <ConfirmDialog {...props} />
    </Deferred>
  );
}
