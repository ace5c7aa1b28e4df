import type { Ref } from "react";
import { Button } from "./Button";
import { ErrorNote } from "./Note";
import { TextArea } from "./TextArea";

export interface Wording {
  label: string;
  placeholder: string;
  submit: string;
}

interface Props extends Wording {
  text: string;
  onChange: (text: string) => void;
  onSend: (text: string) => void;
  busy: boolean;
  error?: Error | null;
  fieldRef?: Ref<HTMLTextAreaElement>;
  /** For a form that can be dismissed. */
  onClose?: () => void;
}

/** A field for a short text, and the button that sends it. */
export function TextForm({
  label,
  placeholder,
  submit,
  text,
  onChange,
  onSend,
  busy,
  error = null,
  fieldRef,
  onClose,
}: Props) {
  return (
    <form
      className="stack tight"
      onSubmit={(event) => {
        event.preventDefault();
        if (text.trim() && !busy) onSend(text.trim());
      }}
    >
      <TextArea
        aria-label={label}
        placeholder={placeholder}
        ref={fieldRef}
        submitOnEnter
        value={text}
        onChange={onChange}
        onKeyDown={(event) => {
          if (event.key === "Escape") onClose?.();
        }}
      />
      <ErrorNote error={error} />
      <div className="row end">
        {onClose && (
          <Button variant="quiet" onClick={onClose}>
            Close
          </Button>
        )}
        <Button type="submit" disabled={!text.trim()} busy={busy}>
          {submit}
        </Button>
      </div>
    </form>
  );
}
