import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { refresh } from "../api/cache";
import { body, http } from "../api/client";
import type { UserChange, UserRecord } from "../api/types";
import { Button } from "../ui/Button";
import { Modal } from "../ui/Modal";
import { ErrorNote } from "../ui/Note";
import { Segmented } from "../ui/Segmented";
import { ROLES } from "./roles";

export function UserDialog({ user, onClose }: { user: UserRecord; onClose: () => void }) {
  // Only what was touched is sent, so that another admin's change to the rest stands.
  const [change, setChange] = useState<UserChange>({});
  const { role, disabled, daily_tokens } = { ...user, ...change };
  const save = useMutation({
    mutationFn: () =>
      body(http.PATCH("/api/v1/admin/users/{user}", { params: { path: { user: user.id } }, body: change })),
    onSuccess: () => refresh("admin", "me", "usage").then(onClose),
  });
  return (
    <Modal title={`Change ${user.name}`} holdsInput onClose={onClose}>
      <form
        className="stack padded"
        onSubmit={(event) => {
          event.preventDefault();
          save.mutate();
        }}
      >
        <div className="stack tight">
          <Segmented
            label="Role"
            value={role ?? user.role}
            options={ROLES}
            onChange={(to) => setChange({ ...change, role: to })}
          />
          <p className="muted small">An admin also manages users and queues, and reads the audit trail.</p>
        </div>
        <div className="stack tight">
          <label className="field">
            Daily budget, in tokens
            <input
              type="number"
              min={0}
              placeholder="The installation's"
              defaultValue={daily_tokens ?? ""}
              onChange={({ target }) =>
                setChange({ ...change, daily_tokens: target.value ? target.valueAsNumber : null })
              }
            />
          </label>
          <p className="muted small">Empty for the installation&apos;s budget, and 0 for no limit.</p>
        </div>
        <div className="card choices">
          <label>
            <input
              type="checkbox"
              checked={disabled ?? false}
              onChange={({ target }) => setChange({ ...change, disabled: target.checked })}
            />
            <span>
              Disabled
              <span className="muted small">
                They cannot sign in, and their tokens stop working. Their tasks go on.
              </span>
            </span>
          </label>
        </div>
        <ErrorNote error={save.error} />
        <div className="row end">
          <Button type="submit" variant="primary" busy={save.isPending}>
            Save
          </Button>
        </div>
      </form>
    </Modal>
  );
}
