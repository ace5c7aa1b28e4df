import { ArrowUpRight, BadgeCheck } from "lucide-react";
import type { Evidence } from "../api/types";
import { NumberedCode } from "../text/CodeBlock";
import { Path } from "../text/Path";
import { ExternalLink } from "../ui/ExternalLink";
import type { Place } from "./FileViewer";

interface Props {
  evidence: Evidence;
  /** Sets its button apart from another for the same place. */
  subject?: string;
  onView: (place: Place) => void;
}

export function Quote({ evidence, subject, onView }: Props) {
  const { path, line, quote, url } = evidence;
  // An earlier release stored a quote with the blank lines before it, which `line` does not count.
  const code = quote.replace(/^\s*\n/, "").trimEnd();
  return (
    <figure className="evidence">
      <figcaption>
        <button
          type="button"
          className="link"
          aria-label={subject && `${path}:${line}: ${subject}`}
          onClick={() => onView({ path, line, lines: code.split("\n").length })}
        >
          <Path path={`${path}:${line}`} />
        </button>
        <span className="checked mark tone-good" title="This quote stands in the file at the plan's commit">
          <BadgeCheck />
          Checked
        </span>
        {url && (
          <ExternalLink href={url} className="button quiet icon-only" aria-label={`Open ${path}:${line} on the forge`}>
            <ArrowUpRight />
          </ExternalLink>
        )}
      </figcaption>
      <div className="scroll-x" tabIndex={0}>
        <NumberedCode code={code} language={path} first={line} />
      </div>
    </figure>
  );
}
