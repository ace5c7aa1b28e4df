import { useMutation } from "@tanstack/react-query";
import { TextForm, type Wording } from "./TextForm";
import { useDraft } from "./useDraft";

interface Props extends Wording {
  /** Where the draft is kept. */
  place: string;
  send: (text: string) => Promise<unknown>;
  /** For a form that opens on request: it takes the focus, and closes once it is sent or dismissed. */
  onClose?: () => void;
}

/** A short text to send. It stays in the field until the server has taken it. */
export function ReplyForm({ place, send, onClose, ...wording }: Props) {
  const [text, setText] = useDraft(place);
  const sending = useMutation({
    mutationFn: send,
    onSuccess: () => {
      setText("");
      onClose?.();
    },
  });
  return (
    <TextForm
      {...wording}
      text={text}
      onChange={setText}
      onSend={sending.mutate}
      busy={sending.isPending}
      error={sending.error}
      onClose={onClose}
    />
  );
}
