import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { Button } from "./Button";
import { Modal } from "./Modal";
import { ErrorNote } from "./Note";

interface Props {
  title: string;
  label: string;
  present: string;
  save: (name: string) => Promise<unknown>;
  onClose: () => void;
}

export function RenameModal({ title, label, present, save, onClose }: Props) {
  const [name, setName] = useState(present);
  const rename = useMutation({ mutationFn: save, onSuccess: onClose });
  return (
    <Modal title={title} holdsInput={name !== present} onClose={onClose}>
      <form
        className="stack padded"
        onSubmit={(event) => {
          event.preventDefault();
          rename.mutate(name);
        }}
      >
        <label className="field">
          {label}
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
