const FENCED = /^(`{3,})\w*\n([^]*?)\n\1$/m;

function spans(text: string) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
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
