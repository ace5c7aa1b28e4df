import type { ThreadEvent } from "../api/types";
import { inReadingOrder } from "./readingOrder";
import { toRows, type Row } from "./rows";

const STRETCH_EVENTS = 100;

export interface PlacedRow {
  row: Row;
  /** Which of the offers of its type it is, from 1. It is 0 for any other row. */
  number: number;
  /** The room above it, if that is less than usual. */
  gap?: "none" | "narrow";
  /** No turn has been asked for since this row. */
  endsTurns: boolean;
}

/** Null is the place of the reply that is being written. */
type Item = PlacedRow | null;

const isUpdate = ({ type }: Row) => type === "session_updated" || type === "task_updated";
const isMilestone = (row: Row) => isUpdate(row) || (row.type === "notice" && row.level === "info");
const isStep = (row: Row) => isUpdate(row) || row.type === "tool_call";

function gapBetween(above: Row | undefined, row: Row): PlacedRow["gap"] {
  if (!above) return undefined;
  if (above.type === "tool_call" && row.type === "tool_call") return "none";
  if (isStep(above) && (isStep(row) || row.type === "plan_proposed")) return "narrow";
  return isMilestone(above) && isMilestone(row) ? "narrow" : undefined;
}

function toItems(events: ThreadEvent[]): Item[] {
  const { above, below } = inReadingOrder(events);
  const rows = toRows([...above, ...below]);
  const firstBelow = rows.findIndex((row) => below.some(({ seq }) => seq === row.seq));
  const lastOfTurns = above.findLast(({ type }) => ["user_message", "retry_requested", "turn_ended"].includes(type));

  const counts = new Map<Row["type"], number>();
  const items = rows.map((row, index): Item => {
    // Numbering every row would redraw them all when earlier ones are loaded.
    const isOffer = row.type === "approval_offered" || row.type === "action_offered";
    const number = isOffer ? (counts.get(row.type) ?? 0) + 1 : 0;
    counts.set(row.type, number);
    const gap = index === firstBelow ? undefined : gapBetween(rows[index - 1], row);
    return { row, number, gap, endsTurns: row === lastOfTurns };
  });
  return items.toSpliced(firstBelow < 0 ? rows.length : firstBelow, 0, null);
}

/**
 * The thread's rows in reading order, in stretches. A row that moved to another would lose its state, so one that is
 * put in front of older rows joins their stretch.
 */
export function layOut(events: ThreadEvent[]): { key: number; items: Item[] }[] {
  const backwards = toItems(events).toReversed();
  const keyOf = (item?: Item) => Math.floor((item?.row.seq ?? 0) / STRETCH_EVENTS);

  const stretches = new Map<number, Item[]>();
  let key = keyOf(backwards.find(Boolean));
  for (const item of backwards) {
    if (item) key = Math.min(key, keyOf(item));
    stretches.set(key, [item, ...(stretches.get(key) ?? [])]);
  }
  return Array.from(stretches, ([key, items]) => ({ key, items })).toReversed();
}
