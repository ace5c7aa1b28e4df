import { useMutation } from "@tanstack/react-query";
import type { Task } from "../api/types";
import { ListEditor } from "../plan/ListEditor";
import { Button } from "../ui/Button";
import { Loaded } from "../ui/Loaded";
import { Modal } from "../ui/Modal";
import { ErrorNote } from "../ui/Note";
import { TextArea } from "../ui/TextArea";
import { useDraftOf } from "../ui/useDraft";
import { RequiredCommand } from "./RequiredCommand";
import { actOnTask, isAboutVerify } from "./taskActions";
import { useProgress } from "./taskQueries";

/** What is typed here is kept until the server has taken it, or it is discarded. */
export default function VerifyDialog({ task, onClose }: { task: Task; onClose: () => void }) {
  const progress = useProgress(task);
  const [draft, store] = useDraftOf<string[]>(`verify:${task.id}`);
  const finish = () => {
    store(null);
    onClose();
  };
  const save = useMutation({
    mutationFn: (commands: string[]) => actOnTask(task.id, { action: "verify", commands }),
    onSuccess: finish,
  });
  const answers = isAboutVerify(task.question);
  const required = progress.data?.repository_verify ?? [];

  const form = (commands: string[]) => (
    <form
      className="verify-editor stack"
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate(commands);
      }}
    >
      <p className="muted">
        Each must pass, from the next run on. The pull request will say that the plan&apos;s were replaced
        {task.pr_number != null && ", and is proved again"}.
      </p>
      <div className="stack tight">
        <ListEditor noun="command" items={commands} blank={() => ""} onChange={store}>
          {(command, change, number) => (
            <TextArea
              className="mono"
              rows={1}
              aria-label={`Command ${number}`}
              autoFocus={number === 1}
              autoCapitalize="off"
              autoCorrect="off"
              spellCheck={false}
              readOnly={save.isPending}
              value={command}
              onChange={change}
            />
          )}
        </ListEditor>
      </div>
      {required.length > 0 && (
        <ul className="card list">
          {required.map((command, index) => (
            <RequiredCommand key={index} command={command} />
          ))}
        </ul>
      )}
      <ErrorNote error={save.error} />
      <div className="row wrap end">
        {draft && <p className="muted small grow">Not saved yet</p>}
        <Button onClick={finish}>{draft ? "Discard" : "Keep them"}</Button>
        <Button type="submit" variant="primary" disabled={!draft} busy={save.isPending}>
          {answers ? "Save and go on" : "Save"}
        </Button>
      </div>
    </form>
  );

  return (
    <Modal title="Change the verify commands" holdsInput onClose={onClose}>
      <div className="stack padded">
        <Loaded
          query={{
            data: draft ?? progress.data?.verify,
            error: draft ? null : progress.error,
            refetch: progress.refetch,
          }}
        >
          {form}
        </Loaded>
      </div>
    </Modal>
  );
}
