import { Dialog } from "@base-ui/react/dialog";
import { X } from "lucide-react";
import type { ReactNode } from "react";
import { useBackCloses } from "./backCloses";
import { IconButton } from "./Button";
import { Subject } from "./Subject";

interface Props {
  title: ReactNode;
  /** A large one covers the page, and so Back closes it. */
  size?: "small" | "large";
  actions?: ReactNode;
  /** Ignores clicks outside, which would throw away what was typed. */
  holdsInput?: boolean;
  onClose: () => void;
  children: ReactNode;
}

export function Modal({ title, size = "small", actions, holdsInput, onClose, children }: Props) {
  useBackCloses(size === "large", onClose);
  return (
    <Dialog.Root open onOpenChange={onClose} disablePointerDismissal={holdsInput}>
      <Dialog.Portal>
        <Subject value={undefined}>
          <Dialog.Backdrop className="backdrop" />
          <Dialog.Popup className={`modal ${size}-modal`}>
            <div className="modal-body">{children}</div>
            {/* Drawn on top, but last in the tab order, so that the first focus goes to the content. */}
            <div className="modal-header">
              <Dialog.Title className="truncate">{title}</Dialog.Title>
              {actions}
              <IconButton label="Close" icon={X} onClick={onClose} />
            </div>
          </Dialog.Popup>
        </Subject>
      </Dialog.Portal>
    </Dialog.Root>
  );
}
