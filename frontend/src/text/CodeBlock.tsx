import { Check, Copy } from "lucide-react";
import { useMemo, useState } from "react";
import { IconButton } from "../ui/Button";
import { useHighlighter } from "./useHighlighter";

interface Props {
  code: string;
  /** A code fence's name, or a file's path. */
  language?: string;
}

function Highlighted({ code, language }: Props) {
  const highlighter = useHighlighter(language, code.length);
  const content = useMemo(() => highlighter?.render(code) ?? code, [highlighter, code]);
  return <code>{content}</code>;
}

const NAMING_CHARACTERS = 40;

/** Tells one block's button from the next. */
function openingOf(code: string): string {
  const words = code.trim();
  return words.slice(0, NAMING_CHARACTERS).replace(/\s+/g, " ") + (words.length > NAMING_CHARACTERS ? "…" : "");
}

export function CodeBlock({ code, language }: Props) {
  const [copied, setCopied] = useState(false);
  const copy = () => navigator.clipboard.writeText(code).then(() => setCopied(true));
  return (
    <div className="code-block" onPointerLeave={() => setCopied(false)}>
      <pre tabIndex={0}>
        <Highlighted code={code} language={language} />
      </pre>
      {/* A page served over plain HTTP has no clipboard. */}
      {isSecureContext && (
        <IconButton
          label={`${copied ? "Copied" : "Copy"} “${openingOf(code)}”`}
          icon={copied ? Check : Copy}
          onClick={() => void copy()}
          onBlur={() => setCopied(false)}
        />
      )}
    </div>
  );
}

/** Code beside its line numbers, which count from `first`. */
export function NumberedCode({ code, language, first = 1 }: Props & { first?: number }) {
  const numbers = useMemo(() => Array.from(code.split("\n"), (_, index) => first + index).join("\n"), [code, first]);
  return (
    <div className="numbered-code">
      <pre className="line-numbers" aria-hidden>
        {numbers}
      </pre>
      <pre>
        <Highlighted code={code} language={language} />
      </pre>
    </div>
  );
}
