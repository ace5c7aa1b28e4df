import type { LogChunk } from "../api/types";

/** The browser lays out only the blocks that are near the screen. It would take seconds over the whole of a long log. */
const BLOCK_CHARACTERS = 16_000;

export interface Log {
  /** The id of its last chunk. */
  after?: number;
  /** Each run's text, in blocks of whole lines. Only the last one grows. */
  runs: { id: string; blocks: string[] }[];
}

function toBlocks(text: string): string[] {
  const blocks: string[] = [];
  for (let start = 0; start < text.length;) {
    const end = text.indexOf("\n", start + BLOCK_CHARACTERS) + 1 || text.length;
    blocks.push(text.slice(start, end));
    start = end;
  }
  return blocks;
}

export function withChunks(log: Log, chunks: LogChunk[]): Log {
  const runs = new Map(log.runs.map(({ id, blocks }) => [id, [...blocks]]));
  for (const { run_id, text } of chunks) {
    const blocks = runs.get(run_id) ?? [];
    const unfinished = blocks.pop() ?? "";
    blocks.push(...toBlocks(unfinished + text));
    runs.set(run_id, blocks);
  }
  return { after: chunks.at(-1)?.id ?? log.after, runs: Array.from(runs, ([id, blocks]) => ({ id, blocks })) };
}
