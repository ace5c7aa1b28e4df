import { MessageSquarePlus } from "lucide-react";
import { useRef } from "react";
import { newClientId } from "../api/clientId";
import type { Evidence, PlanDiff, Step, StepRef } from "../api/types";
import { Markdown } from "../text/Markdown";
import { Path } from "../text/Path";
import { Badge, Mark } from "../ui/Badge";
import { IconButton } from "../ui/Button";
import { CommentForm, focusComment } from "./CommentForm";
import { useComments } from "./comments";
import { FILE_LOOKS } from "./fileLooks";
import type { Place } from "./FileViewer";
import { Quote } from "./Quote";

interface Props {
  step: Step;
  at: StepRef;
  /** The step, as the names of its buttons have it. */
  name: string;
  /** Whether the page may have another button for the quote's place. */
  isRepeated: (evidence: Evidence) => boolean;
  change?: PlanDiff["steps"][number];
  live: boolean;
  onView: (place: Place) => void;
}

export function PlanStep({ step, at, name, isRepeated, change, live, onView }: Props) {
  const { description, files = [], evidence = [] } = step;
  const comments = useComments(at.session_id);
  const own = comments.all.filter(
    ({ revision, shownOn, step }) => live && revision === at.revision && shownOn === revision && step === at.step,
  );
  const open = own.filter(({ closed }) => !closed);
  const toggle = useRef<HTMLButtonElement>(null);
  const toggleForm = () => {
    const comment = own[0] ?? {
      id: newClientId(),
      revision: at.revision,
      step: at.step,
      shownOn: at.revision,
      text: "",
    };
    if (open.length === 0) focusComment(comment);
    if (own.length === 0) comments.add(comment);
    for (const { id } of own) comments.change(id, () => ({ closed: open.length > 0 }));
  };
  return (
    <li>
      <div className="step-head">
        <Markdown text={description} />
        <div className="step-marks">
          {change?.change === "changed" && <Badge tone="warn" label="Changed" />}
          {change?.change === "added" && <Badge tone="good" label="New" />}
          {change?.moved && <Badge label="Moved" />}
          {own.length > open.length && <Badge tone="accent" label="Unsent comment" />}
        </div>
        {live && (
          <IconButton
            ref={toggle}
            label={`Comment on ${name}`}
            icon={MessageSquarePlus}
            aria-expanded={open.length > 0}
            onClick={toggleForm}
          />
        )}
      </div>
      {files.length > 0 && (
        <div className="row wrap">
          {files.map(({ path, action, url }, index) => {
            const content = (
              <>
                <Mark {...FILE_LOOKS[action]} />
                <Path path={path} />
              </>
            );
            // Only a file that exists at the plan's commit has a URL, and anything to show.
            return url ? (
              <button
                key={index}
                type="button"
                className="file-chip"
                aria-label={`${FILE_LOOKS[action].label} ${path}: ${name}`}
                onClick={() => onView({ path })}
              >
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
        <Quote key={index} evidence={item} subject={isRepeated(item) ? name : undefined} onView={onView} />
      ))}
      {open.map((comment) => (
        <CommentForm
          key={comment.id}
          sessionId={at.session_id}
          comment={comment}
          subject={`step ${at.step}`}
          onClosed={() => toggle.current?.focus({ preventScroll: true })}
        />
      ))}
    </li>
  );
}
