import { Unsent } from "../ui/Unsent";
import { useComments } from "./comments";
import { StrandedComment } from "./StrandedComment";

interface Props {
  sessionId: string;
  revision: number;
  /** Whether comments can still be sent. */
  live: boolean;
}

/** The comments on a revision's card that have no box under a step. */
export function UnplacedComments({ sessionId, revision, live }: Props) {
  const { all, remove } = useComments(sessionId);
  return all
    .filter((comment) => comment.shownOn === revision && (live ? comment.revision < revision : comment.text.trim()))
    .map((comment) =>
      live ? (
        <StrandedComment key={comment.id} sessionId={sessionId} comment={comment} />
      ) : (
        <Unsent
          key={comment.id}
          label={`Unsent comment on step ${comment.step} of revision ${comment.revision}`}
          why={`You wrote this on step ${comment.step} of revision ${comment.revision}, and it can no longer be sent.`}
          text={comment.text}
          onDelete={() => remove(comment.id)}
        />
      ),
    );
}
