import { useMutation } from "@tanstack/react-query";
import { useCallback } from "react";
import { refresh } from "../api/cache";
import { body, byId, http } from "../api/client";
import { newClientId } from "../api/clientId";
import { Subject } from "../ui/Subject";
import { TextForm } from "../ui/TextForm";
import { afterSending } from "../ui/useDraft";
import { useComments, type Comment } from "./comments";

/** The comment whose field is about to appear and take the focus, with its selection. */
let focusDue: { id: string; start: number; end: number } | null = null;

export function focusComment({ id, text }: Comment) {
  focusDue = { id, start: text.length, end: text.length };
}

/** A comment that follows its step to another card gets a new field there, in which the typing goes on. */
function holdFocus(id: string, field: HTMLTextAreaElement) {
  if (focusDue?.id === id) {
    field.setSelectionRange(focusDue.start, focusDue.end);
    field.focus();
    focusDue = null;
  }
  return () => {
    if (document.activeElement !== field) return;
    focusDue = { id, start: field.selectionStart, end: field.selectionEnd };
    queueMicrotask(() => (focusDue = null));
  };
}

interface Props {
  sessionId: string;
  comment: Comment;
  /** The step, as the labels name it. */
  subject: string;
  /** For a form that can be closed, which keeps its text. */
  onClosed?: () => void;
}

export function CommentForm({ sessionId, comment, subject, onClosed }: Props) {
  const { id, revision, step, attempt } = comment;
  const { all, change } = useComments(sessionId);
  const sending = useMutation({
    mutationFn: async (text: string) => {
      const clientId = attempt?.text === text ? attempt.clientId : newClientId();
      change(id, () => ({ attempt: { text, clientId } }));
      const sent = { revision, step, text, client_id: clientId };
      await body(http.POST("/api/v1/sessions/{id}/comments", { ...byId(sessionId), body: sent }));
      // Approving must warn that the model is at work, even if the socket is down.
      void refresh("conversations");
    },
    onSuccess: (_, sent) =>
      change(id, (present) => {
        const text = afterSending(sent, present.text);
        return { text, attempt: undefined, closed: !text || present.closed };
      }),
  });
  const close = () => {
    change(id, () => ({ closed: true }));
    onClosed?.();
  };
  return (
    <Subject value={all.filter(({ closed }) => !closed).length > 1 ? subject : undefined}>
      <TextForm
        fieldRef={useCallback((field: HTMLTextAreaElement) => holdFocus(id, field), [id])}
        label={`Your comment on ${subject}`}
        placeholder="What should be different in this step?"
        submit="Comment"
        text={comment.text}
        onChange={(text) => change(id, () => ({ text }))}
        onSend={sending.mutate}
        busy={sending.isPending}
        error={sending.error}
        onClose={onClosed && close}
      />
    </Subject>
  );
}
