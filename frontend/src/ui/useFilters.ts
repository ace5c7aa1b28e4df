import { useSearchParams } from "wouter";

/** A page's filters, kept in its address so that a view can be reloaded and linked to. */
export function useFilters() {
  const [search, setSearch] = useSearchParams();
  const filterBy = (name: string) => (value: string | number | undefined) => {
    const next = new URLSearchParams(search);
    if (value) next.set(name, String(value));
    else next.delete(name);
    setSearch(next, { replace: true, state: history.state as unknown });
  };
  return [search, filterBy] as const;
}
