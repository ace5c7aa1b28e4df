import { useState } from "react";
import { CodeBlock } from "../text/CodeBlock";
import { NameInput } from "../ui/NameInput";
import { lastName } from "./session";

function shellWord(text: string): string {
  return /^[A-Za-z0-9][\w.@-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** The command that prints a sign-in link. Without a name there is none, since it would sign in the first admin. */
export function LinkCommand({ command }: { command: string }) {
  const [typed, setTyped] = useState(lastName);
  const name = typed.trim();
  return (
    <section className="stack tight to-copy sign-in-help" aria-label="Get a sign-in link">
      <p className="muted small">No token? Ask an admin for a link, or print one on the server.</p>
      <label className="field">
        Your user name
        <NameInput value={typed} onChange={setTyped} />
      </label>
      {name ? (
        <>
          <p className="muted small">Run this on the server, then open the link or paste it above.</p>
          <CodeBlock code={`${command} ${shellWord(name)}`} />
        </>
      ) : (
        <p className="muted small">
          Type it to see the command. Whoever set planloop up is <code>admin</code>.
        </p>
      )}
    </section>
  );
}
