import { parseDiff, type FileData } from "react-diff-view";

const ESCAPES: Record<string, string> = { t: "\t", n: "\n", r: "\r" };

/** A path as git prints it: quoted, with its bytes in octal, if it holds anything unusual. */
function unquote(path: string): string {
  if (!path.startsWith('"')) return path;
  return path.slice(1, -1).replace(/(?:\\[0-7]{3})+|\\(.)/g, (octals, escaped?: string) => {
    if (escaped) return ESCAPES[escaped] ?? escaped;
    const bytes = octals.split("\\").slice(1);
    return new TextDecoder().decode(Uint8Array.from(bytes, (byte) => parseInt(byte, 8)));
  });
}

/** The library's parser reads the hunks well, but cuts a name at its first space and leaves quoted ones as they are. */
function parseFile(section: string): FileData[] {
  const header = section.split("\n@@", 1)[0] ?? "";
  const field = (name: string) => new RegExp(`^${name} (.*)`, "m").exec(header)?.[1];
  // Unless the file was moved, the first line names it twice, as a/path and b/path.
  const names = field("diff --git") ?? "";
  const path = unquote(names.slice((names.length + 1) / 2)).slice(2);
  const [from, to] = [field("(?:rename|copy) from"), field("(?:rename|copy) to")];
  const type = field("new file") ? "add" : field("deleted file") ? "delete" : undefined;
  return parseDiff(section).map((file) => ({
    ...file,
    type: type ?? (field("rename from") ? "rename" : file.type),
    oldPath: from ? unquote(from) : path,
    newPath: to ? unquote(to) : path,
  }));
}

export function parseGitDiff(diff: string): FileData[] {
  return diff.split(/(?<=\n)(?=diff --git )/).flatMap(parseFile);
}
