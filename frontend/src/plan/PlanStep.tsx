import { ArrowUpRight, BadgeCheck, MessageSquarePlus } from "lucide-react";
import { useRef, useState } from "react";
import { body, byId, http } from "../api/client";
import { newClientId } from "../api/clientId";
import type { Evidence, PlanDiff, Step, StepRef } from "../api/types";
import { NumberedCode } from "../text/CodeBlock";
import { Markdown } from "../text/Markdown";
import { Badge, Mark } from "../ui/Badge";
import { IconButton } from "../ui/Button";
import { ExternalLink } from "../ui/ExternalLink";
import { ReplyForm } from "../ui/ReplyForm";
import { FILE_LOOKS } from "./fileLooks";
import type { Place } from "./FileViewer";

function Quote({
  evidence: { path, line, quote, url },
  onView,
}: {
  evidence: Evidence;
  onView: (place: Place) => void;
}) {
  const code = quote.trimEnd();
  return (
    <figure className="evidence">
      <figcaption>
        <button type="button" className="link" onClick={() => onView({ path, line, lines: code.split("\n").length })}>
          <code className="truncate">{`${path}:${line}`}</code>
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

function CommentForm({ at: { session_id, revision, step }, onClose }: { at: StepRef; onClose: () => void }) {
  // One id for every attempt, so that a comment whose answer was lost is not stored twice.
  const [client_id] = useState(newClientId);
  return (
    <ReplyForm
      place={`comment:${session_id}:${step}`}
      label={`Your comment on step ${step}`}
      placeholder="What should be different in this step?"
      submit="Comment"
      send={(text) =>
        body(
          http.POST("/api/v1/sessions/{id}/comments", {
            ...byId(session_id),
            body: { revision, step, text, client_id },
          }),
        )
      }
      onClose={onClose}
    />
  );
}

interface Props {
  step: Step;
  at: StepRef;
  change?: PlanDiff["steps"][number]["change"];
  live: boolean;
  onView: (place: Place) => void;
}

export function PlanStep({ step: { description, files = [], evidence = [] }, at, change, live, onView }: Props) {
  const [commenting, setCommenting] = useState(false);
  const toggle = useRef<HTMLButtonElement>(null);
  const closeForm = () => {
    setCommenting(false);
    toggle.current?.focus({ preventScroll: true });
  };
  return (
    <li>
      <div className="step-head">
        <Markdown text={description} />
        {change === "changed" && <Badge tone="warn" label="Changed" />}
        {change === "added" && <Badge tone="good" label="New" />}
        {live && (
          <IconButton
            ref={toggle}
            label={`Comment on step ${at.step}`}
            icon={MessageSquarePlus}
            aria-expanded={commenting}
            onClick={() => setCommenting(!commenting)}
          />
        )}
      </div>
      {files.length > 0 && (
        <div className="row wrap">
          {files.map(({ path, action, url }, index) => {
            const content = (
              <>
                <Mark {...FILE_LOOKS[action]} />
                <code className="truncate">{path}</code>
              </>
            );
            // Only a file that exists at the plan's commit has a URL, and anything to show.
            return url ? (
              <button key={index} type="button" className="file-chip" onClick={() => onView({ path })}>
                {content}
              </button>
            ) : (
              <span key={index} className="file-chip">
                {content}
              </span>
            );
          })}
        </div>
      )}
      {evidence.map((item, index) => (
        <Quote key={index} evidence={item} onView={onView} />
      ))}
      {live && commenting && <CommentForm at={at} onClose={closeForm} />}
    </li>
  );
}
