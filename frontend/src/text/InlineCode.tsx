const FENCED = /^(`{3,})\w*\n([^]*?)\n\1$/m;
const SPAN = /`([^`\n]+)`/;

function spans(text: string) {
  return text.split(SPAN).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

/** For a place that can show nothing but text. */
export function withoutBackticks(text: string): string {
  const parts = text.split(FENCED).filter((_, index) => index % 3 !== 1);
  return parts.map((part, index) => (index % 2 ? part : part.split(SPAN).join(""))).join("");
}

/** Plain text in which `backticks` and fences mark code, as they do in the server's messages. */
export function InlineCode({ text }: { text: string }) {
  // The parts come in threes: text, a fence, and the code inside it.
  return text.split(FENCED).map((part, index) => {
    if (index % 3 === 0) return spans(part);
    return (
      index % 3 === 2 && (
        <code key={index} className="verbatim">
          {part}
        </code>
      )
    );
  });
}
