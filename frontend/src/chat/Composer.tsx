import { ArrowUp, Square } from "lucide-react";
import { useImperativeHandle, useRef, type Ref } from "react";
import { IconButton } from "../ui/Button";
import { TextArea } from "../ui/TextArea";
import { useDraft } from "../ui/useDraft";
import { RecentRepos } from "./RecentRepos";

export interface ComposerHandle {
  /** Adds text to the draft, and takes the focus. */
  insert: (text: string) => void;
}

interface Props {
  ref: Ref<ComposerHandle>;
  place: string;
  placeholder: string;
  offerRepos: boolean;
  onSend: (text: string) => void;
  /** Given while a turn is running. */
  onStop?: () => void;
}

// On a touch screen, focus would raise the keyboard over the thread, and there is no Shift+Enter for a new line.
const hasKeyboard = !matchMedia("(pointer: coarse)").matches;

export function Composer({ ref, place, placeholder, offerRepos, onSend, onStop }: Props) {
  const [text, setText] = useDraft(place);
  const field = useRef<HTMLTextAreaElement>(null);
  const insert = (addition: string) => {
    setText(/\S$/.test(text) ? `${text} ${addition}` : text + addition);
    field.current?.focus();
  };
  useImperativeHandle(ref, () => ({ insert }));
  return (
    <form
      className="composer"
      onSubmit={(event) => {
        event.preventDefault();
        if (!text.trim()) return;
        onSend(text.trim());
        setText("");
        field.current?.focus();
      }}
    >
      <div className="composer-box">
        <TextArea
          ref={field}
          aria-label="Message"
          placeholder={placeholder}
          rows={1}
          autoFocus={hasKeyboard}
          submitOnEnter={hasKeyboard}
          value={text}
          onChange={setText}
          onKeyDown={(event) => {
            if (event.key === "Escape") onStop?.();
          }}
        />
        {onStop && (
          <IconButton label="Stop" variant="default" icon={Square} aria-keyshortcuts="Escape" onClick={onStop} />
        )}
        <IconButton label="Send" type="submit" variant="primary" icon={ArrowUp} disabled={!text.trim()} />
      </div>
      {offerRepos && <RecentRepos onPick={(repo) => insert(`${repo} `)} />}
    </form>
  );
}
