import { useState } from "react";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";

/** The one way to lose an edit, so it asks first. */
export function DiscardEdit({ label, onDiscard }: { label: string; onDiscard: () => void }) {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <Button onClick={() => setAsking(true)}>{label}</Button>
      {asking && (
        <Confirm
          title="Discard your edit?"
          text="What you changed is lost. The plan stays as it is."
          confirm="Discard"
          action={() => {
            onDiscard();
            return Promise.resolve();
          }}
          onClose={() => setAsking(false)}
        />
      )}
    </>
  );
}
