import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { refresh } from "../api/cache";
import { body, byId, http } from "../api/client";
import type { Conversation } from "../api/types";
import { Button } from "../ui/Button";
import { Modal } from "../ui/Modal";
import { ErrorNote } from "../ui/Note";

export function RenameDialog({ conversation, onClose }: { conversation: Conversation; onClose: () => void }) {
  const [title, setTitle] = useState(conversation.title ?? "");
  const rename = useMutation({
    mutationFn: () => body(http.PATCH("/api/v1/conversations/{id}", { ...byId(conversation.id), body: { title } })),
    onSuccess: () => refresh("conversations").then(onClose),
  });
  return (
    <Modal title="Rename the conversation" onClose={onClose}>
      <form
        className="stack padded"
        onSubmit={(event) => {
          event.preventDefault();
          rename.mutate();
        }}
      >
        <label className="field">
          Title
          <input
            required
            value={title}
            onChange={(event) => setTitle(event.target.value)}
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
