import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { FileDiff } from "lucide-react";
import { body, byId, http } from "../api/client";
import type { Task } from "../api/types";
import { GitDiff } from "../text/DiffView";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";

export default function TaskChanges({ task: { id, base_commit, head_commit } }: { task: Task }) {
  const changes = useQuery({
    queryKey: ["tasks", id, "diff", base_commit, head_commit],
    queryFn: () => body(http.GET("/api/v1/tasks/{id}/diff", byId(id))),
    placeholderData: keepPreviousData,
  });
  return (
    <Loaded query={changes}>
      {({ diff, cut }) =>
        diff ? (
          <>
            {cut && <Note level="warning" text="The diff is too long to show whole. The pull request has the rest." />}
            <GitDiff diff={diff} />
          </>
        ) : (
          <Empty icon={FileDiff} title="No changes yet">
            The diff appears here once a run has pushed its work.
          </Empty>
        )
      }
    </Loaded>
  );
}
