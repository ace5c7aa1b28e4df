import { Button } from "./Button";

interface Props {
  label: string;
  /** What it was for, and why it cannot be sent. */
  why: string;
  text: string;
  onDelete: () => void;
}

/** A draft that has nowhere to go any more. It stays until its writer deletes it. */
export function Unsent({ label, why, text, onDelete }: Props) {
  return (
    <div className="card earlier-draft stack tight" role="group" aria-label={label}>
      <p className="muted small">{why}</p>
      <blockquote className="verbatim">{text}</blockquote>
      <div className="row">
        <Button aria-label={`Delete the ${label.toLowerCase()}`} onClick={onDelete}>
          Delete
        </Button>
      </div>
    </div>
  );
}
