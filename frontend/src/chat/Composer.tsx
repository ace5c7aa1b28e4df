import { ArrowUp, Square } from "lucide-react";
import { useImperativeHandle, useRef, type Ref } from "react";
import { AttachButton } from "../attachments/AttachButton";
import { LIMITS } from "../attachments/limits";
import { pastedFiles } from "../attachments/pasted";
import type { Picked } from "../attachments/picked";
import { PickedFiles } from "../attachments/PickedFiles";
import { PickingNotes } from "../attachments/PickingNotes";
import { useFileDrop } from "../attachments/useFileDrop";
import { usePicked } from "../attachments/usePicked";
import { IconButton } from "../ui/Button";
import { hasKeyboard } from "../ui/hasKeyboard";
import { TextArea } from "../ui/TextArea";
import { useDraft } from "../ui/useDraft";
import { RecentRepos } from "./RecentRepos";

export interface ComposerHandle {
  /** Adds to the draft, and takes the focus. */
  insert: (text: string, files?: Picked[]) => void;
}

interface Props {
  ref: Ref<ComposerHandle>;
  place: string;
  placeholder: string;
  offerRepos: boolean;
  onSend: (text: string, files: Picked[]) => void;
  /** Given while a turn is running. */
  onStop?: () => void;
}

export function Composer({ ref, place, placeholder, offerRepos, onSend, onStop }: Props) {
  const [text, setText] = useDraft(place);
  const picking = usePicked(place);
  const { isOver } = useFileDrop(picking.add);
  const field = useRef<HTMLTextAreaElement>(null);
  const insert = (addition: string, files: Picked[] = []) => {
    setText(/\S$/.test(text) ? `${text} ${addition}` : text + addition);
    picking.restore(files);
    field.current?.focus();
  };
  useImperativeHandle(ref, () => ({ insert }));

  /** For a button that goes away when pressed. On a touch screen, the focus would bring up the keyboard. */
  const backToField = () => {
    if (hasKeyboard) field.current?.focus();
  };

  const hasFiles = picking.files.length > 0;
  const canSend = (hasFiles || text.trim() !== "") && !picking.isReading;
  return (
    <form
      className="composer"
      onSubmit={(event) => {
        event.preventDefault();
        if (!canSend) return;
        onSend(text.trim(), picking.files);
        setText("");
        picking.clear();
        field.current?.focus();
      }}
    >
      <div className={`composer-box ${isOver ? "takes-drop" : ""}`}>
        <PickedFiles
          files={picking.files}
          onRemove={(file) => {
            picking.remove(file);
            backToField();
          }}
        />
        {(hasFiles || isOver) && (
          <p className="composer-limits muted">
            {isOver && <b>Drop to attach. </b>}
            {LIMITS}
          </p>
        )}
        <div className="composer-line">
          <TextArea
            ref={field}
            aria-label="Message"
            placeholder={placeholder}
            rows={1}
            autoFocus={hasKeyboard}
            submitOnEnter
            value={text}
            onChange={setText}
            onKeyDown={(event) => {
              if (event.key === "Escape") onStop?.();
            }}
            onPaste={(event) => {
              const files = pastedFiles(event.clipboardData);
              if (files.length === 0) return;
              event.preventDefault();
              picking.add(files);
            }}
          />
          <AttachButton onFiles={picking.add} />
          {onStop && (
            <IconButton
              label="Stop"
              variant="default"
              icon={Square}
              aria-keyshortcuts="Escape"
              onClick={() => {
                onStop();
                backToField();
              }}
            />
          )}
          <IconButton label="Send" type="submit" variant="primary" icon={ArrowUp} disabled={!canSend} />
        </div>
      </div>
      <PickingNotes picking={picking} />
      {offerRepos && <RecentRepos onPick={(repo) => insert(`${repo} `)} />}
    </form>
  );
}
