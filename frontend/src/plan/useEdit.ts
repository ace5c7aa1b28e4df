import { useQuery } from "@tanstack/react-query";
import { useEffect, useMemo, useState } from "react";
import type { Revision } from "../api/types";
import { useKeptEdit, type Edit } from "./edit";
import { carry, differs, untouched } from "./merge";
import { planDiffQuery, revisionQuery } from "./planQueries";

function useUntouched(sessionId: string, revision: number) {
  const { data, error, refetch } = useQuery(revisionQuery(sessionId, revision));
  return { data: useMemo(() => data && untouched(data), [data]), error, refetch };
}

/** The kept edit, or a new one of `shown`. It is carried onto `newest` as soon as that has been fetched. */
export function useEdit(sessionId: string, shown: Pick<Revision, "revision" | "plan">, newest: number) {
  const [kept, keep] = useKeptEdit(sessionId);
  const [edit, setEdit] = useState(() => kept ?? untouched(shown));
  const [begunOn] = useState(edit.base);
  // Another window may have the same edit open, and the next change here must not undo what was typed there.
  const [lastKept, setLastKept] = useState(kept);
  if (kept !== lastKept) {
    setLastKept(kept);
    if (kept) setEdit(kept);
  }
  const isBehind = edit.base < newest;
  const base = useUntouched(sessionId, edit.base);
  const theirs = useUntouched(sessionId, newest);
  const diff = useQuery({ ...planDiffQuery(sessionId, edit.base, newest), enabled: isBehind });
  if (kept === lastKept && isBehind && base.data && theirs.data && diff.data) {
    setEdit(carry(base.data, edit, theirs.data, diff.data.steps));
  }

  const hasChanges = (of: Edit) => !base.data || differs(of, base.data);
  // A newer revision may hold all of it, as when the answer to a save was lost.
  const isSpent = kept !== null && !hasChanges(edit);
  useEffect(() => {
    if (isSpent) keep(null);
  }, [isSpent, keep]);
  return {
    edit,
    /** The revision that is edited. */
    base: base.data,
    begunOn,
    isBehind,
    isChanged: base.data ? hasChanges(edit) : kept !== null,
    failure: [base, theirs, diff].find(({ error }) => error),
    change: (next: Edit) => {
      setEdit(next);
      keep(hasChanges(next) ? next : null);
    },
    drop: () => keep(null),
  };
}
