import { useQuery } from "@tanstack/react-query";
import {
  ChevronRight,
  ClipboardList,
  FileText,
  FolderGit2,
  FolderSearch,
  ListChecks,
  Search,
  Wrench,
  X,
  Ban,
  Check,
  type LucideIcon,
} from "lucide-react";
import { useState } from "react";
import { taskQuery } from "../tasks/taskQueries";
import { CodeBlock } from "../text/CodeBlock";
import { InlineCode } from "../text/InlineCode";
import { Spinner } from "../ui/Button";
import type { ToolRow } from "./rows";

/** How each tool reads on its one line. `subject` names the argument to show. */
const TOOLS = new Map<string, { label: string; icon: LucideIcon; subject?: string }>([
  ["Read", { label: "Read", icon: FileText, subject: "file_path" }],
  ["Glob", { label: "List files", icon: FolderSearch, subject: "pattern" }],
  ["Grep", { label: "Search", icon: Search, subject: "pattern" }],
  ["start_planning", { label: "Start planning", icon: FolderGit2, subject: "repo_url" }],
  ["propose_plan", { label: "Propose a plan", icon: ListChecks }],
  ["approve_plan", { label: "Approve the plan", icon: Check }],
  ["cancel_planning", { label: "Cancel planning", icon: Ban }],
  ["list_tasks", { label: "List tasks", icon: ListChecks }],
  ["read_task", { label: "Read a task", icon: ClipboardList, subject: "part" }],
  ["offer_task_action", { label: "Offer an action", icon: Wrench, subject: "action" }],
]);

function argument(input: unknown, name: string | undefined): string | null {
  const value = name && typeof input === "object" && input ? (input as Record<string, unknown>)[name] : null;
  return typeof value === "string" ? value : null;
}

const TASK_ID = /^[0-9a-f-]{36}$/i;

/** The task may belong to another conversation, and the model may have made its id up. */
function TaskTitle({ id }: { id: string }) {
  const title = useQuery({ ...taskQuery(id), staleTime: Infinity }).data?.title;
  return title && <span className="truncate tool-task">· {title}</span>;
}

export function ToolCall({ call: { name, input, result, abandoned } }: { call: ToolRow }) {
  const [open, setOpen] = useState(false);
  const { label, icon: Icon, subject } = TOOLS.get(name) ?? { label: name, icon: Wrench };
  const shown = argument(input, subject);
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
