import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { refresh } from "../api/cache";
import { body, byId, http } from "../api/client";
import { Button } from "../ui/Button";
import { Modal } from "../ui/Modal";
import { ErrorNote } from "../ui/Note";

export function RenameToken({ id, present, onClose }: { id: string; present: string; onClose: () => void }) {
  const [name, setName] = useState(present);
  const rename = useMutation({
    mutationFn: () => body(http.PATCH("/api/v1/me/tokens/{id}", { ...byId(id), body: { name } })),
    onSuccess: () => refresh("tokens").then(onClose),
  });
  return (
    <Modal title={`Rename “${present}”`} holdsInput onClose={onClose}>
      <form
        className="stack padded"
        onSubmit={(event) => {
          event.preventDefault();
          rename.mutate();
        }}
      >
        <label className="field">
          Name
          <input
            required
            value={name}
            onChange={(event) => setName(event.target.value)}
            onFocus={(event) => event.target.select()}
          />
        </label>
        <ErrorNote error={rename.error} />
        <div className="row end">
          <Button type="submit" variant="primary" busy={rename.isPending}>
            Rename
          </Button>
        </div>
      </form>
    </Modal>
  );
}
