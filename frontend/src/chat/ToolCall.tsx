import { useQuery } from "@tanstack/react-query";
import {
  ChevronRight,
  CircleDot,
  ClipboardList,
  FileText,
  FolderGit2,
  FolderSearch,
  GitCommitHorizontal,
  History,
  ListChecks,
  Search,
  UserSearch,
  Wrench,
  X,
  Ban,
  Check,
  type LucideIcon,
} from "lucide-react";
import { useState } from "react";
import { taskQuery } from "../tasks/taskQueries";
import { CodeBlock } from "../text/CodeBlock";
import { shortCommit } from "../text/format";
import { InlineCode } from "../text/InlineCode";
import { Spinner } from "../ui/Button";
import type { ToolRow } from "./rows";

/** How each tool reads on its one line. `subjects` names the arguments to show. */
const TOOLS = new Map<string, { label: string; icon: LucideIcon; subjects?: string[] }>([
  ["Read", { label: "Read", icon: FileText, subjects: ["file_path"] }],
  ["Glob", { label: "List files", icon: FolderSearch, subjects: ["pattern"] }],
  ["Grep", { label: "Search", icon: Search, subjects: ["pattern"] }],
  ["Log", { label: "Read the history", icon: History, subjects: ["path", "text"] }],
  ["Show", { label: "Show a commit", icon: GitCommitHorizontal, subjects: ["commit", "path"] }],
  ["Blame", { label: "See who changed", icon: UserSearch, subjects: ["file_path"] }],
  ["read_issue", { label: "Read an issue", icon: CircleDot, subjects: ["number"] }],
  ["start_planning", { label: "Start planning", icon: FolderGit2, subjects: ["repo_url"] }],
  ["propose_plan", { label: "Propose a plan", icon: ListChecks }],
  ["approve_plan", { label: "Approve the plan", icon: Check }],
  ["cancel_planning", { label: "Cancel planning", icon: Ban }],
  ["list_tasks", { label: "List tasks", icon: ListChecks }],
  ["read_task", { label: "Read a task", icon: ClipboardList, subjects: ["part"] }],
  ["offer_task_action", { label: "Offer an action", icon: Wrench, subjects: ["action"] }],
]);

const WHOLE_COMMIT = /^[0-9a-f]{40}$/;

function argument(input: unknown, name: string): string | null {
  const value = typeof input === "object" && input ? (input as Record<string, unknown>)[name] : null;
  if (typeof value === "number") return `#${value}`;
  return typeof value === "string" ? value.replace(WHOLE_COMMIT, shortCommit) : null;
}

const TASK_ID = /^[0-9a-f-]{36}$/i;

/** The task may belong to another conversation, and the model may have made its id up. */
function TaskTitle({ id }: { id: string }) {
  const title = useQuery({ ...taskQuery(id), staleTime: Infinity }).data?.title;
  return title && <span className="truncate tool-task">· {title}</span>;
}

export function ToolCall({ call: { name, input, result, abandoned } }: { call: ToolRow }) {
  const [open, setOpen] = useState(false);
  const { label, icon: Icon, subjects = [] } = TOOLS.get(name) ?? { label: name, icon: Wrench };
  const shown = subjects.flatMap((subject) => argument(input, subject) ?? []).join(" ");
  const taskId = argument(input, "task_id")?.trim() ?? "";
  return (
    <details className="tool-call" aria-label={`Tool ${name}`} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {result?.is_error ? <X className="mark tone-bad" /> : result || abandoned ? <Icon /> : <Spinner />}
        <span className="tool-name">{label}</span>
        {shown && <code className="truncate">{shown}</code>}
        {TASK_ID.test(taskId) && <TaskTitle id={taskId} />}
        {result?.is_error && (
          <span className="mark tone-bad truncate tool-error">
            <InlineCode text={result.output.slice(0, 300)} />
          </span>
        )}
        <ChevronRight className="chevron" />
      </summary>
      {open && (
        <div className="stack tight">
          <CodeBlock code={`${name} ${JSON.stringify(input, null, 2)}`} language="json" />
          {result && <CodeBlock code={result.output} />}
        </div>
      )}
    </details>
  );
}
