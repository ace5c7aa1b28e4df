import { lazy, useState, type ComponentProps } from "react";
import { Button } from "../ui/Button";
import { Deferred } from "../ui/Deferred";
import { useSeat } from "./seat";

const ShareDialog = lazy(() => import("./ShareDialog"));

export function ShareButton(props: ComponentProps<typeof Button>) {
  const seat = useSeat();
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button {...props} onClick={() => setOpen(true)} />
      {open && (
        <Deferred>
          <ShareDialog seat={seat} onClose={() => setOpen(false)} />
        </Deferred>
      )}
    </>
  );
}
