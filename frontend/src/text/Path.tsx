/** A file's path on one line. If it is too long it loses its front, since the end names the file. */
export function Path({ path }: { path: string }) {
  return (
    <code className="truncate path" title={path}>
      <bdi dir="ltr">{path}</bdi>
    </code>
  );
}
