import { useQuery } from "@tanstack/react-query";
import { Markdown } from "../text/Markdown";
import { Button } from "../ui/Button";
import { CommentForm } from "./CommentForm";
import { useComments, type Comment } from "./comments";
import { revisionQuery } from "./planQueries";

/** A comment whose step a revision has removed. It can still be sent, about the revision that had the step. */
export function StrandedComment({ sessionId, comment }: { sessionId: string; comment: Comment }) {
  const { id, revision, step } = comment;
  const { remove } = useComments(sessionId);
  const description = useQuery(revisionQuery(sessionId, revision)).data?.plan.steps[step - 1]?.description;
  const subject = `step ${step} of revision ${revision}`;
  return (
    <div className="card padded stack tight" role="group" aria-label={`Unsent comment on ${subject}`}>
      <div className="row">
        <p className="muted small grow">You were commenting on {subject}, which is no longer in the plan.</p>
        <Button variant="quiet" aria-label={`Delete your comment on ${subject}`} onClick={() => remove(id)}>
          Delete
        </Button>
      </div>
      {description && (
        <blockquote>
          <Markdown text={description} />
        </blockquote>
      )}
      <CommentForm sessionId={sessionId} comment={comment} subject={subject} />
    </div>
  );
}
