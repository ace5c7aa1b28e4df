import type { Tally } from "../api/types";

export interface Ending {
  field: "merged" | "failed" | "abandoned" | "replaced" | "open";
  label: string;
  /** Stands out from the cards of both themes. */
  colour: string;
  /** An SVG path in a square of `TILE` pixels, which tells the ending from the others without its colour. */
  marks: string;
}

const TILE = 6;

/** In the order in which they are stacked. */
export const ENDINGS: Ending[] = [
  { field: "merged", label: "Merged", colour: "#14a37f", marks: "" },
  { field: "failed", label: "Failed", colour: "#dc4a50", marks: "M-1 7L7-1M-1 1L1-1M5 7L7 5" },
  { field: "abandoned", label: "Abandoned", colour: "#80848f", marks: "M0 3H6" },
  { field: "replaced", label: "Replaced", colour: "#cf7a08", marks: "M3 0V6" },
  { field: "open", label: "Open", colour: "#3b82f6", marks: "M2 3H4" },
];

/** How a task itself can end. Only an agent or a model can be replaced. */
export const TASK_ENDINGS = ENDINGS.filter(({ field }) => field !== "replaced");

/** The tile that fills an ending's bars, on a canvas and in the page alike. */
export function tileOf({ colour, marks }: Ending): HTMLCanvasElement {
  const tile = document.createElement("canvas");
  tile.width = tile.height = Math.round(TILE * devicePixelRatio);
  const pen = tile.getContext("2d");
  if (!pen) return tile;

  pen.scale(tile.width / TILE, tile.height / TILE);
  pen.fillStyle = colour;
  pen.fillRect(0, 0, TILE, TILE);
  pen.strokeStyle = "#ffffffa0";
  pen.lineWidth = 1.5;
  pen.stroke(new Path2D(marks));
  return tile;
}

/** For each ending, the value of `background` that paints it. */
export const BACKGROUNDS = new Map(
  ENDINGS.map((ending) => [ending, `${ending.colour} url(${tileOf(ending).toDataURL()}) 0 0 / ${TILE}px`]),
);

/** Such as "3 merged, 1 failed". */
export function inWords(tally: Tally): string {
  const present = ENDINGS.filter(({ field }) => tally[field] > 0);
  return present.map(({ field }) => `${tally[field].toLocaleString()} ${field}`).join(", ");
}

/** The share of the ended tasks that was merged. An open one has not had its chance yet. */
export function mergeRate({ tasks, open, merged }: Tally): string | undefined {
  if (tasks === open) return undefined;
  return (merged / (tasks - open)).toLocaleString(undefined, { style: "percent" });
}
