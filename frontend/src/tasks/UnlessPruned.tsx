import { ArchiveX } from "lucide-react";
import type { ReactNode } from "react";
import type { Task } from "../api/types";
import { day } from "../text/format";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { useProgress } from "./taskQueries";

interface Props {
  task: Task;
  what: "log" | "diff";
  /** What an empty tab says if nothing was deleted. */
  children: ReactNode;
}

/** Says why a tab is empty, if that is because its content has outlived the retention period. */
export function UnlessPruned({ task, what, children }: Props) {
  return (
    <Loaded query={useProgress(task)}>
      {({ pruned_at }) =>
        pruned_at ? (
          <Empty icon={ArchiveX} title={`The ${what} is no longer kept`}>
            This installation keeps a finished task&apos;s log and diff for a limited time. They were deleted on{" "}
            {day(new Date(pruned_at))}.
            {what === "diff" && task.pr_number != null && " The pull request has the changes."}
          </Empty>
        ) : (
          children
        )
      }
    </Loaded>
  );
}
