import { useMutation } from "@tanstack/react-query";
import { TextForm, type Wording } from "./TextForm";
import { afterSending, useDraft } from "./useDraft";
import { useSendOnce, type Send } from "./useSendOnce";

interface Props extends Wording {
  /** Where the draft is kept. */
  place: string;
  send: Send;
}

/** A short text to send. It stays in the field until the server has taken it. */
export function ReplyForm({ place, send, ...wording }: Props) {
  const [text, setText] = useDraft(place);
  const sending = useMutation({
    mutationFn: useSendOnce(place, send),
    onSuccess: (_, sent) => setText((typed) => afterSending(sent, typed)),
  });
  return (
    <TextForm
      {...wording}
      text={text}
      onChange={setText}
      onSend={sending.mutate}
      busy={sending.isPending}
      error={sending.error}
    />
  );
}
