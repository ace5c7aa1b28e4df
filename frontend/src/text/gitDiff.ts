const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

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
function pathOf(patch: string): string {
  const header = patch.split("\n@@", 1)[0] ?? "";
  const field = (name: string) => new RegExp(`^${name} (.*)`, "m").exec(header)?.[1];
  const movedTo = field("(?:rename|copy) to");
  if (movedTo) return unquote(movedTo);
  // Unless the file was moved, the first line names it twice, as a/path and b/path.
  const names = field("diff --git") ?? "";
  return unquote(names.slice((names.length + 1) / 2)).slice(2);
}

/** Each path's part of a git diff. That of a file which has become a link, or the reverse, holds two patches. */
export function patchesByPath(diff: string): Map<string, string> {
  const patches = new Map<string, string>();
  for (const patch of diff.split(/(?<=\n)(?=diff --git )/)) {
    const path = pathOf(patch);
    patches.set(path, (patches.get(path) ?? "") + patch);
  }
  return patches;
}
