import { useMutation } from "@tanstack/react-query";
import { Button } from "./Button";
import { ErrorNote } from "./Note";
import { TextArea } from "./TextArea";
import { useDraft } from "./useDraft";

interface Props {
  /** Where the draft is kept. */
  place: string;
  label: string;
  placeholder: string;
  submit: string;
  send: (text: string) => Promise<unknown>;
  /** For a form that opens on request: it takes the focus, and closes once it is sent or dismissed. */
  onClose?: () => void;
}

/** A short text to send. It stays in the field until the server has taken it. */
export function ReplyForm({ place, label, placeholder, submit, send, onClose }: Props) {
  const [text, setText] = useDraft(place);
  const sending = useMutation({
    mutationFn: send,
    onSuccess: () => {
      setText("");
      onClose?.();
    },
  });
  return (
    <form
      className="stack tight"
      onSubmit={(event) => {
        event.preventDefault();
        if (text.trim() && !sending.isPending) sending.mutate(text.trim());
      }}
    >
      <TextArea
        aria-label={label}
        placeholder={placeholder}
        autoFocus={Boolean(onClose)}
        submitOnEnter
        value={text}
        onChange={setText}
        onKeyDown={(event) => {
          if (event.key === "Escape") onClose?.();
        }}
      />
      <ErrorNote error={sending.error} />
      <div className="row end">
        {onClose && (
          <Button variant="quiet" onClick={onClose}>
            Close
          </Button>
        )}
        <Button type="submit" disabled={!text.trim()} busy={sending.isPending}>
          {submit}
        </Button>
      </div>
    </form>
  );
}
