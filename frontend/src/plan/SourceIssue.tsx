import type { Session } from "../api/types";
import { ExternalLink } from "../ui/ExternalLink";

/** The issue that a session started from, if it did. `compact` leaves only its number on a narrow screen. */
export function SourceIssue({
  session: { issue_number, issue_url },
  compact,
}: {
  session: Session;
  compact?: boolean;
}) {
  if (issue_number == null) return null;
  return (
    <ExternalLink href={issue_url} aria-label={`issue #${issue_number}`}>
      <span className={compact ? "wide-only" : undefined}>issue </span>#{issue_number}
    </ExternalLink>
  );
}
