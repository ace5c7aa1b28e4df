import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { FileDiff } from "lucide-react";
import { body, byId, http } from "../api/client";
import type { Task, TaskDiff } from "../api/types";
import { ChangedFiles } from "../text/ChangedFiles";
import { count } from "../text/format";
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

function Diffs({ changes: { diff, files, pushed, kept, kept_files }, held }: Props) {
  const why = held ? "This work is held until you answer." : "A run kept this work when it stopped.";
  if (!pushed) {
    return (
      <Section title="Work so far">
        <Note level="info" text={`${why} There is no pull request for it.`} />
        <ChangedFiles files={files} diff={diff} />
      </Section>
    );
  }
  if (kept_files.length === 0) return files.length > 0 && <ChangedFiles files={files} diff={diff} />;
  return (
    <div className="stack loose">
      <Section title="Kept work">
        <Note level="info" text={`${why} It is not on the pull request.`} />
        <ChangedFiles files={kept_files} diff={kept ?? ""} />
      </Section>
      <Section title="On the pull request">
        <ChangedFiles files={files} diff={diff} />
      </Section>
    </div>
  );
}

function Changes({ task, changes }: { task: Task; changes: TaskDiff }) {
  const { files, cut, pushed, kept_files } = changes;
  const all = [...files, ...kept_files];
  if (all.length === 0 && !cut) {
    return (
      <UnlessPruned task={task} what="diff">
        <Empty icon={FileDiff} title="No changes yet">
          The diff appears here once a run has pushed its work, or has stopped and kept it.
        </Empty>
      </UnlessPruned>
    );
  }
  // An older release cut a diff without noting what it lost.
  const leftOut = all.filter((file) => file.left_out).length;
  const loss = leftOut > 0 ? `the lines of ${count(leftOut, "file")} are left out` : "files may be missing here";
  const rest = pushed && kept_files.length === 0 ? " The pull request has the rest." : "";
  return (
    <>
      {cut && <Note level="warning" text={`The diff is too long to show whole, so ${loss}.${rest}`} />}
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
