import { useMutation } from "@tanstack/react-query";
import { body, byId, http } from "../api/client";
import type { Plan } from "../api/types";
import { capitalised } from "../text/format";
import { Button } from "../ui/Button";
import { Modal } from "../ui/Modal";
import { ErrorNote } from "../ui/Note";
import { TextArea } from "../ui/TextArea";
import { useDraft } from "../ui/useDraft";
import { ListEditor } from "./ListEditor";
import { StepEditor } from "./StepEditor";

const LISTS = [
  { field: "risks", noun: "risk", className: "" },
  { field: "verify", noun: "command", className: "mono" },
] as const;

interface Props {
  sessionId: string;
  revision: number;
  plan: Plan;
  onClose: () => void;
}

export default function PlanEditor({ sessionId, revision, plan: original, onClose }: Props) {
  // The editor can go unasked, as it does while the user's access is in doubt.
  const [draft, setDraft] = useDraft(`edit:${sessionId}:${revision}`);
  const plan = draft ? (JSON.parse(draft) as Plan) : original;
  const edit = (change: Partial<Plan>) => setDraft(JSON.stringify({ ...plan, ...change }));
  const close = () => {
    setDraft("");
    onClose();
  };
  const save = useMutation({
    mutationFn: () =>
      body(
        http.POST("/api/v1/sessions/{id}/revisions", { ...byId(sessionId), body: { base_revision: revision, plan } }),
      ),
    onSuccess: close,
  });
  return (
    <Modal title={`Edit revision ${revision}`} size="large" holdsInput onClose={close}>
      <form
        className="plan-editor"
        onSubmit={(event) => {
          event.preventDefault();
          save.mutate();
        }}
      >
        <div className="stack padded">
          <label className="field">
            Title
            <input required value={plan.title} onChange={(event) => edit({ title: event.target.value })} />
          </label>
          <label className="field">
            Summary
            <TextArea required value={plan.summary} onChange={(summary) => edit({ summary })} />
          </label>
          <ListEditor noun="step" items={plan.steps} blank={{ description: "" }} onChange={(steps) => edit({ steps })}>
            {(step, change, number) => (
              <StepEditor
                step={step}
                number={number}
                last={number === plan.steps.length}
                onChange={change}
                onMove={(by) =>
                  edit({ steps: plan.steps.toSpliced(number - 1, 1).toSpliced(number - 1 + by, 0, step) })
                }
              />
            )}
          </ListEditor>
          {LISTS.map(({ field, noun, className }) => (
            <div key={field} className="stack tight">
              <b>{capitalised(field)}</b>
              <ListEditor noun={noun} items={plan[field] ?? []} blank="" onChange={(items) => edit({ [field]: items })}>
                {(text, change, number) => (
                  <TextArea
                    className={className}
                    rows={1}
                    aria-label={`${capitalised(noun)} ${number}`}
                    value={text}
                    onChange={change}
                  />
                )}
              </ListEditor>
            </div>
          ))}
        </div>
        <footer className="stack tight">
          <ErrorNote error={save.error} />
          <div className="row wrap end">
            <p className="muted small grow wide-only">Your edit is checked against the code, like the model&apos;s.</p>
            <Button onClick={close}>Discard</Button>
            <Button type="submit" variant="primary" disabled={plan === original} busy={save.isPending}>
              Save as revision {revision + 1}
            </Button>
          </div>
        </footer>
      </form>
    </Modal>
  );
}
