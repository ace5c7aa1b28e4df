import { useQueries } from "@tanstack/react-query";
import { useEffect } from "react";
import { useDraftOf } from "../ui/useDraft";
import { planDiffQuery } from "./planQueries";

/** A comment that is being written. */
export interface Comment {
  id: string;
  /** The last revision that had its step, with the step's number there. */
  revision: number;
  step: number;
  /** The revision whose card shows it. If that is a later one, the step is gone. */
  shownOn: number;
  text: string;
  closed?: boolean;
  /** The last try to send it. Its answer may have been lost, so the same text goes under the same id again. */
  attempt?: { text: string; clientId: string };
}

export function useComments(sessionId: string) {
  const [stored, store] = useDraftOf<Comment[]>(`comments:${sessionId}`);
  const changeAll = (change: (all: Comment[]) => Comment[]) =>
    store((all) => {
      const kept = change(all ?? []).filter(({ text, closed }) => text.trim() || !closed);
      return kept.length > 0 ? kept : null;
    });
  return {
    all: stored ?? [],
    add: (comment: Comment) => changeAll((all) => [...all, comment]),
    change: (id: string, change: (present: Comment) => Partial<Comment>) =>
      changeAll((all) => all.map((comment) => (comment.id === id ? { ...comment, ...change(comment) } : comment))),
    remove: (id: string) => changeAll((all) => all.filter((comment) => comment.id !== id)),
  };
}

/** Brings the comments on earlier cards to that of `revision`, each to its own step, if it is the newest. */
export function useFollowSteps(sessionId: string, revision: number, isNewest: boolean) {
  const { all, change } = useComments(sessionId);
  const behind = all.filter(({ shownOn }) => isNewest && shownOn < revision);
  const bases = [...new Set(behind.map((comment) => comment.revision))];
  const diffs = useQueries({ queries: bases.map((base) => planDiffQuery(sessionId, base, revision)) });
  useEffect(() => {
    for (const comment of behind) {
      const diff = diffs[bases.indexOf(comment.revision)]?.data;
      if (!diff) continue;
      const step = diff.steps.find(({ from }) => from === comment.step)?.to;
      change(comment.id, () => ({ shownOn: revision, ...(step != null && { revision, step }) }));
    }
  });
}
