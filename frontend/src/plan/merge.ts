// Carries an edit onto a newer revision. "Mine" is the edit, "theirs" the newer revision, "base" what both came from.

import type { Plan, PlanDiff, Revision } from "../api/types";
import type { Clash, Edit, EditedStep } from "./edit";

/** The server adds the links, so they are no part of what anyone wrote. */
const written = (value: unknown) => JSON.stringify(value, (key, part: unknown) => (key === "url" ? undefined : part));
const same = (a: unknown, b: unknown) => written(a) === written(b);

const contentOf = ({ description, files, evidence }: EditedStep) => ({ description, files, evidence });

export function planOf({ title, summary, steps, risks, verify }: Edit): Plan {
  return { title, summary, steps: steps.map(contentOf), risks, verify };
}

/** A revision as an edit that changes nothing. */
export function untouched({ revision, plan }: Pick<Revision, "revision" | "plan">): Edit {
  const steps = plan.steps.map((step, index) => ({
    files: [],
    evidence: [],
    ...step,
    id: `${revision}.${index + 1}`,
    origin: index + 1,
  }));
  return { risks: [], verify: [], ...plan, steps, base: revision, clashes: [] };
}

export function differs(edit: Edit, base: Edit): boolean {
  return edit.clashes.length > 0 || !same(planOf(edit), planOf(base));
}

function without<T>(items: T[], others: T[]): T[] {
  const unwanted = new Set(others.map(written));
  return items.filter((item) => !unwanted.has(written(item)));
}

const within = <T>(items: T[], others: T[]) => without(items, without(items, others));

/** `leading` in its order, and each item that only `other` has after the one that it follows there. */
function weave<T>(leading: T[], other: T[]): T[] {
  const woven = [...leading];
  let next = 0;
  for (const item of other) {
    const at = woven.findIndex((present) => same(present, item));
    if (at < 0) woven.splice(next++, 0, item);
    else next = at + 1;
  }
  return woven;
}

/** This and `mergeList` give undefined for a clash. */
function mergeWhole<T>(base: T, mine: T, theirs: T): T | undefined {
  if (same(mine, base)) return theirs;
  return same(theirs, base) || same(theirs, mine) ? mine : undefined;
}

function mergeList<T>(base: T[], mine: T[], theirs: T[]): T[] | undefined {
  const whole = mergeWhole(base, mine, theirs);
  if (whole) return whole;

  // An item that neither has any more may have been reworded, in two ways.
  const bothDropped = without(base, [...mine, ...theirs]).length > 0;
  const additionsDiffer = !same(without(mine, base), without(theirs, base));
  if (bothDropped && additionsDiffer) return undefined;
  return without(weave(theirs, mine), [...without(base, mine), ...without(base, theirs)]);
}

/** Their steps, each under the id that it has in the edit, if it is there. */
function pairSteps(mine: Edit, theirs: Edit, pairs: PlanDiff["steps"]) {
  const added = mine.steps.filter(({ origin }) => origin === null);
  return theirs.steps.map((step) => {
    const from = pairs.find(({ to }) => to === step.origin)?.from ?? null;
    // Both have added the same step when the answer to a save was lost.
    const twin = added.findIndex(({ description }) => from === null && description.trim() === step.description.trim());
    const own = twin < 0 ? mine.steps.find(({ origin }) => from !== null && origin === from) : added.splice(twin, 1)[0];
    return { step: { ...step, id: own?.id ?? step.id }, from, own };
  });
}

const idsOf = (steps: EditedStep[]) => steps.map(({ id }) => id);
const inOrder = (ids: string[], steps: EditedStep[]) => ids.flatMap((id) => steps.find((step) => step.id === id) ?? []);
const byOrigin = (steps: EditedStep[]) =>
  idsOf(steps.filter(({ origin }) => origin !== null).sort((a, b) => Number(a.origin) - Number(b.origin)));

export function carry(base: Edit, mine: Edit, theirs: Edit, pairs: PlanDiff["steps"]): Edit {
  const clashes: Clash[] = [];
  const settle = <T>(clash: Clash, merged: T | undefined, own: T): T => {
    if (merged === undefined) clashes.push(clash);
    return merged ?? own;
  };
  const baseStep = (number: number | null) => base.steps.find(({ origin }) => origin === number);
  const paired = pairSteps(mine, theirs, pairs);
  const steps: EditedStep[] = [];

  for (const { step, from, own } of paired) {
    const was = baseStep(from) ?? { ...step, files: [], evidence: [] };
    if (own) {
      const { id } = step;
      const description = mergeWhole(was.description, own.description, step.description);
      steps.push({
        ...step,
        description: settle({ on: "description", step: id }, description, own.description),
        files: settle({ on: "files", step: id }, mergeList(was.files, own.files, step.files), own.files),
        evidence: settle(
          { on: "evidence", step: id },
          mergeList(was.evidence, own.evidence, step.evidence),
          own.evidence,
        ),
      });
    } else if (from === null) {
      steps.push(step);
    } else if (!same(contentOf(was), contentOf(step))) {
      steps.push(step);
      clashes.push({ on: "removal", step: step.id });
    }
  }

  for (const own of mine.steps.filter(({ id }) => !idsOf(steps).includes(id))) {
    const was = baseStep(own.origin);
    if (was && same(contentOf(was), contentOf(own))) continue;
    steps.push({ ...own, origin: null });
    if (was) clashes.push({ on: "removal", step: own.id });
  }

  const myOrder = idsOf(mine.steps);
  const theirOrder = paired.map(({ step }) => step.id);
  const shared = within(byOrigin(mine.steps), theirOrder);
  const iReordered = !same(within(myOrder, shared), shared);
  const agreed = mergeWhole(shared, within(myOrder, shared), within(theirOrder, shared));
  if (!agreed) clashes.push({ on: "order" });

  const carried = {
    base: theirs.base,
    title: settle({ on: "title" }, mergeWhole(base.title, mine.title, theirs.title), mine.title),
    summary: settle({ on: "summary" }, mergeWhole(base.summary, mine.summary, theirs.summary), mine.summary),
    steps: inOrder(iReordered ? weave(myOrder, theirOrder) : weave(theirOrder, myOrder), steps),
    risks: settle({ on: "risks" }, mergeList(base.risks, mine.risks, theirs.risks), mine.risks),
    verify: settle({ on: "verify" }, mergeList(base.verify, mine.verify, theirs.verify), mine.verify),
  };
  // A choice that was still open stays open, unless its step has gone.
  const open = [...without(mine.clashes, clashes), ...clashes].filter(({ on, step }) => {
    const subject = steps.find(({ id }) => id === step);
    return !step || (subject && (on === "removal" || subject.origin !== null));
  });
  return { ...carried, clashes: open };
}

/** Ends a clash in favour of one side. `theirs` is the revision that the edit is now on. */
export function choose(edit: Edit, clash: Clash, side: "mine" | "theirs", theirs: Edit): Edit {
  const settled = { ...edit, clashes: without(edit.clashes, [clash]) };
  const step = edit.steps.find(({ id }) => id === clash.step);
  if (clash.on === "removal") {
    const removedBy = step?.origin === null ? "theirs" : "mine";
    return side === removedBy ? withSteps(settled, without(edit.steps, step ? [step] : [])) : settled;
  }
  if (side === "mine") return settled;
  if (clash.on === "order") {
    return { ...settled, steps: inOrder(weave(byOrigin(edit.steps), idsOf(edit.steps)), edit.steps) };
  }
  const value = { [clash.on]: theirVersion(edit, clash, theirs) };
  if (!step) return { ...settled, ...value };
  return { ...settled, steps: edit.steps.map((other) => (other === step ? { ...step, ...value } : other)) };
}

/** Changes the steps. A clash goes with its step. */
export function withSteps(edit: Edit, steps: EditedStep[]): Edit {
  return { ...edit, steps, clashes: edit.clashes.filter(({ step }) => !step || idsOf(steps).includes(step)) };
}

export function theirVersion(edit: Edit, clash: Clash, theirs: Edit) {
  if (clash.on === "removal") return undefined;
  if (clash.on === "order") return theirs.steps.map(({ description }, index) => `${index + 1}. ${description}`);
  if (clash.step === undefined) return theirs[clash.on];
  const origin = edit.steps.find(({ id }) => id === clash.step)?.origin;
  return theirs.steps.find((step) => step.origin === origin)?.[clash.on];
}
