import type { ReactNode } from "react";
import { Button, Spinner } from "./Button";
import { ErrorNote } from "./Note";

export function Loading() {
  return (
    <div className="loading" role="status" aria-label="Loading">
      <Spinner />
    </div>
  );
}

interface Props<T> {
  query: { data: T | undefined; error: Error | null; refetch: () => unknown };
  children: (data: T) => ReactNode;
}

/** A query's data, or why it is missing. When a refresh fails, the old data stays, under the error. */
export function Loaded<T>({ query: { data, error, refetch }, children }: Props<T>) {
  return (
    <>
      <ErrorNote error={error} retry={refetch} />
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}

interface Pages {
  hasNextPage: boolean;
  isFetchingNextPage: boolean;
  fetchNextPage: () => unknown;
}

export function ShowMore({ query }: { query: Pages }) {
  if (!query.hasNextPage) return null;
  return (
    <Button variant="quiet" busy={query.isFetchingNextPage} onClick={() => void query.fetchNextPage()}>
      Show more
    </Button>
  );
}
