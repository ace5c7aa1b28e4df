import { Plus, X } from "lucide-react";
import { useRef, type ReactNode } from "react";
import { flushSync } from "react-dom";
import { Button, IconButton } from "../ui/Button";

interface Props<T> {
  /** What one item is called, in lower case. */
  noun: string;
  items: T[];
  /** For items that can move. */
  keyOf?: (item: T) => string;
  /** Makes what "Add" adds. Without it, items can only be removed. */
  blank?: () => T;
  onChange: (items: T[]) => void;
  children: (item: T, change: (item: T) => void, number: number) => ReactNode;
}

export function ListEditor<T>({ noun, items, keyOf, blank, onChange, children }: Props<T>) {
  const adder = useRef<HTMLButtonElement>(null);
  const add = (item: T) => {
    flushSync(() => onChange([...items, item]));
    adder.current?.previousElementSibling?.querySelector<HTMLElement>("textarea, input")?.focus();
  };
  return (
    <>
      {items.map((item, index) => (
        <div key={keyOf?.(item) ?? index} className="row editor-row">
          {children(item, (changed) => onChange(items.with(index, changed)), index + 1)}
          <IconButton
            label={`Remove ${noun} ${index + 1}`}
            icon={X}
            onClick={() => onChange(items.toSpliced(index, 1))}
          />
        </div>
      ))}
      {blank && (
        <Button ref={adder} variant="quiet" className="add" icon={Plus} onClick={() => add(blank())}>
          Add a {noun}
        </Button>
      )}
    </>
  );
}
