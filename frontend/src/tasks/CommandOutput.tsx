import { CodeBlock } from "../text/CodeBlock";
import { terminalText } from "../text/format";
import { Subject } from "../ui/Subject";

/** `of` names the command, since a run and its proof mostly print the same. */
export function CommandOutput({ output, of }: { output: string | null | undefined; of: string }) {
  if (!output) return null;
  return (
    <Subject value={of}>
      <CodeBlock code={terminalText(output)} />
    </Subject>
  );
}
