import type { ReactNode } from "react";
import { CodeBlock } from "../text/CodeBlock";

/** A secret that the server does not give a second time. */
export function ShownOnce({ label, secret, children }: { label: string; secret: string; children: ReactNode }) {
  return (
    <div className="stack tight to-copy" role="group" aria-label={label}>
      <p role="status">
        {children} <b>Copy it now: it is not shown again.</b>
      </p>
      <CodeBlock code={secret} />
    </div>
  );
}
