import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import { Button, IconButton } from "../ui/Button";

interface Props<T> {
  /** What one item is called, in lower case. */
  noun: string;
  items: T[];
  /** What "Add" adds. Without it, items can only be removed. */
  blank?: T;
  onChange: (items: T[]) => void;
  children: (item: T, change: (item: T) => void, number: number) => ReactNode;
}

export function ListEditor<T>({ noun, items, blank, onChange, children }: Props<T>) {
  return (
    <>
      {items.map((item, index) => (
        <div key={index} className="row editor-row">
          {children(item, (changed) => onChange(items.with(index, changed)), index + 1)}
          <IconButton
            label={`Remove ${noun} ${index + 1}`}
            icon={X}
            onClick={() => onChange(items.toSpliced(index, 1))}
          />
        </div>
      ))}
      {blank !== undefined && (
        <Button variant="quiet" className="add" icon={Plus} onClick={() => onChange([...items, blank])}>
          Add a {noun}
        </Button>
      )}
    </>
  );
}
