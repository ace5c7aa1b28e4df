import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { flushSync } from "react-dom";
import { refresh } from "../api/cache";
import { body, byId, hasCode, hasStatus, http } from "../api/client";
import type { Revision, Session } from "../api/types";
import { count } from "../text/format";
import { Button } from "../ui/Button";
import { Modal } from "../ui/Modal";
import { ErrorNote, Note } from "../ui/Note";
import { allows } from "./approvals";
import { DiscardEdit } from "./DiscardEdit";
import type { Edit } from "./edit";
import { EditFields } from "./EditFields";
import { planOf } from "./merge";
import { useEdit } from "./useEdit";

function carriedNews({ base, clashes }: Edit, isChanged: boolean): string {
  if (!isChanged) return `Revision ${base} came meanwhile. You have no changes beyond it.`;
  const news = `Revision ${base} came meanwhile, and your edit is carried onto it.`;
  return clashes.length > 0 ? `${news} Choose what stands in ${count(clashes.length, "place")}.` : news;
}

interface Props {
  session: Session;
  /** What is edited, unless there is a kept edit. */
  shown: Pick<Revision, "revision" | "plan">;
  onClose: () => void;
}

export default function PlanEditor({ session, shown, onClose }: Props) {
  const save = useMutation({
    mutationFn: (saved: Edit) => {
      const revision = { base_revision: saved.base, plan: planOf(saved) };
      return body(http.POST("/api/v1/sessions/{id}/revisions", { ...byId(session.id), body: revision }));
    },
    onSuccess: () => finish(),
    // The page was behind. Once it has caught up, the edit is carried on.
    onError: (error) => hasStatus(error, 409) && refresh("sessions"),
  });
  // The revision that comes during a save is most likely the edit itself.
  const newest = save.isPending ? save.variables.base : (session.revision ?? shown.revision);
  const { edit, base, begunOn, isBehind, isChanged, failure, change, drop } = useEdit(session.id, shown, newest);
  const [complains, setComplains] = useState(false);
  const finish = () => {
    drop();
    onClose();
  };
  const submit = (form: HTMLFormElement) => {
    flushSync(() => setComplains(true));
    const unfinished = form.querySelector<HTMLElement>(".clash, [aria-invalid]");
    setComplains(form.querySelector("[aria-invalid]") !== null);
    unfinished?.scrollIntoView({ block: "center" });
    if (unfinished) unfinished.focus();
    else save.mutate(edit);
  };
  const isOpen = session.phase === "planning" && allows(session, "edit");
  const wasCarried = edit.base > begunOn || edit.clashes.length > 0;
  const isOvertaken = hasCode(save.error, "stale_revision") && save.variables?.base !== newest;

  return (
    <Modal title={`Edit revision ${edit.base}`} size="large" holdsInput onClose={onClose}>
      <form
        className="plan-editor"
        noValidate
        onSubmit={(event) => {
          event.preventDefault();
          submit(event.currentTarget);
        }}
      >
        <div className="stack padded">
          <EditFields
            edit={edit}
            base={base}
            complains={complains}
            onChange={save.isPending ? () => undefined : change}
          />
        </div>
        <footer className="stack tight">
          <div role="status">
            {!isOpen && <Note level="warning" text="This plan can no longer be changed." />}
            {isOpen && wasCarried && (
              <Note level={edit.clashes.length > 0 ? "warning" : "info"} text={carriedNews(edit, isChanged)} />
            )}
          </div>
          {failure && <ErrorNote error={failure.error} retry={failure.refetch} />}
          {isChanged && !isOvertaken && <ErrorNote error={save.error} />}
          <div className="row wrap end">
            <p className="muted small grow wide-only">
              Your edit is kept if you close this. Saving checks it against the code.
            </p>
            {isChanged ? <DiscardEdit label="Discard" onDiscard={finish} /> : <Button onClick={finish}>Discard</Button>}
            <Button type="submit" variant="primary" disabled={!isChanged || !isOpen} busy={save.isPending || isBehind}>
              Save as revision {edit.base + 1}
            </Button>
          </div>
        </footer>
      </form>
    </Modal>
  );
}
