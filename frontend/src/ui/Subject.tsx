import { createContext, type ReactNode } from "react";

/** What the buttons inside act on. It ends their names, so that one row's "Remove" is not heard as the next one's. */
export const Subject = createContext<string | undefined>(undefined);

interface Props<T> {
  items: T[];
  nameOf: (item: T) => string;
  /** Names even a lone item, since the page has another list with the same buttons. */
  always?: boolean;
  children: (item: T) => ReactNode;
}

/** Shows each item as the subject of its buttons. Those of one name are numbered. */
export function EachSubject<T extends { id: string | number }>({ items, nameOf, always, children }: Props<T>) {
  const names = items.map(nameOf);
  return items.map((item, index) => {
    const name = nameOf(item);
    const earlier = names.slice(0, index).filter((other) => other === name).length;
    const subject = earlier > 0 ? `${name} (${earlier + 1})` : name;
    return (
      <Subject key={item.id} value={always || items.length > 1 ? subject : undefined}>
        {children(item)}
      </Subject>
    );
  });
}
