import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { FileDiff } from "lucide-react";
import { body, byId, http } from "../api/client";
import type { Task, TaskDiff } from "../api/types";
import { GitDiff } from "../text/DiffView";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { Section } from "../ui/Page";
import { UnlessPruned } from "./UnlessPruned";

interface Props {
  changes: TaskDiff;
  /** The work waits for an answer on its scope. */
  held: boolean;
}

function Diffs({ changes: { diff, pushed, kept }, held }: Props) {
  const why = held ? "This work is held until you answer." : "A run kept this work when it stopped.";
  if (!pushed) {
    return (
      <Section title="Work so far">
        <Note level="info" text={`${why} There is no pull request for it.`} />
        <GitDiff diff={diff} />
      </Section>
    );
  }
  if (!kept) return diff && <GitDiff diff={diff} />;
  return (
    <div className="stack loose">
      <Section title="Kept work">
        <Note level="info" text={`${why} It is not on the pull request.`} />
        <GitDiff diff={kept} />
      </Section>
      <Section title="On the pull request">
        <GitDiff diff={diff} />
      </Section>
    </div>
  );
}

function Changes({ task, changes }: { task: Task; changes: TaskDiff }) {
  const { diff, cut, pushed, kept } = changes;
  if (!diff && !kept && !cut) {
    return (
      <UnlessPruned task={task} what="diff">
        <Empty icon={FileDiff} title="No changes yet">
          The diff appears here once a run has pushed its work, or has stopped and kept it.
        </Empty>
      </UnlessPruned>
    );
  }
  const rest = pushed && !kept ? " The pull request has the rest." : "";
  return (
    <>
      {cut && <Note level="warning" text={`The diff is too long to show whole.${rest}`} />}
      <Diffs changes={changes} held={task.question?.kind === "scope"} />
    </>
  );
}

export default function TaskChanges({ task }: { task: Task }) {
  const { id, base_commit, head_commit, kept_work, updated_at } = task;
  const changes = useQuery({
    // Kept work has no commit to name it by.
    queryKey: ["tasks", id, "diff", base_commit, head_commit, kept_work && updated_at],
    queryFn: () => body(http.GET("/api/v1/tasks/{id}/diff", byId(id))),
    placeholderData: keepPreviousData,
  });
  return <Loaded query={changes}>{(data) => <Changes task={task} changes={data} />}</Loaded>;
}
