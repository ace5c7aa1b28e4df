import { useMutation } from "@tanstack/react-query";
import { Button } from "./Button";
import { Modal } from "./Modal";
import { ErrorNote } from "./Note";

interface Props {
  title: string;
  /** What will be lost. */
  text: string;
  confirm: string;
  decline?: string;
  action: () => Promise<unknown>;
  onClose: () => void;
}

export default function ConfirmDialog({ title, text, confirm, decline = "Keep it", action, onClose }: Props) {
  const attempt = useMutation({ mutationFn: action, onSuccess: onClose });
  return (
    <Modal title={title} onClose={onClose}>
      <div className="stack padded">
        <p>{text}</p>
        <ErrorNote error={attempt.error} />
        <div className="row end">
          <Button onClick={onClose}>{decline}</Button>
          <Button variant="danger" busy={attempt.isPending} onClick={() => attempt.mutate()}>
            {confirm}
          </Button>
        </div>
      </div>
    </Modal>
  );
}
