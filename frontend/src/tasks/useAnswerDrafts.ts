import { useDraft } from "../ui/useDraft";

type Drafts = Record<string, string>;

function parse(stored: string): Drafts {
  try {
    return JSON.parse(stored) as Drafts;
  } catch {
    return {};
  }
}

/** What was typed for a task's questions and not sent, by question. A change to an empty text removes the draft. */
export function useAnswerDrafts(taskId: string): [Drafts, (changes: Drafts) => void] {
  const [stored, store] = useDraft(`answers:${taskId}`);
  const drafts = parse(stored);
  const change = (changes: Drafts) => {
    const kept = Object.entries({ ...drafts, ...changes }).filter(([, text]) => text);
    const next = kept.length > 0 ? JSON.stringify(Object.fromEntries(kept)) : "";
    // A tab that has no draft must not wipe out another's.
    if (next !== stored) store(next);
  };
  return [drafts, change];
}
