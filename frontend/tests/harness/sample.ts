// A small repository, a plan for it, and the model's replies that make and carry out that plan.

import type { Plan } from "../../src/api/types";
import type { Reply } from "./standins";

export const FILES = {
  "README.md": "# Notes\n\nA tiny service that keeps notes.\n",
  "AGENTS.md": "Keep every function under twenty lines.\n",
  "app/auth.py": [
    '"""Who is calling."""',
    "",
    "",
    "def current_user(request: dict) -> str:",
    '    return request.get("user", "anonymous")',
    "",
  ].join("\n"),
  "app/server.py": [
    "from app.auth import current_user",
    "",
    "",
    "def handle(request: dict) -> str:",
    '    return f"Notes of {current_user(request)}"',
    "",
  ].join("\n"),
};

export const OLD_LINE = 'return request.get("user", "anonymous")';
export const NEW_LINE = 'return SESSIONS[request["cookie"]]';

const readCookie = {
  description: "Make `current_user` look the caller up by the session cookie.",
  files: [{ path: "app/auth.py", action: "modify" as const }],
  evidence: [{ path: "app/auth.py", line: 5, quote: OLD_LINE }],
};

export const PLAN = {
  title: "Add user authentication",
  summary: "Callers name themselves today. Look them up in a **session store** instead.",
  steps: [{ description: "Add a session store.", files: [{ path: "app/sessions.py", action: "create" }] }, readCookie],
  risks: ["Anonymous callers lose access."],
  verify: ["grep -q SESSIONS app/auth.py"],
} satisfies Plan;

export const JWT_PLAN = {
  ...PLAN,
  summary: "Callers name themselves today. Verify a signed JWT instead.",
  steps: [
    { description: "Add JWT signing and checking.", files: [{ path: "app/jwt.py", action: "create" }] },
    readCookie,
  ],
} satisfies Plan;

export function call(name: string, input: object = {}): Reply {
  return { calls: [{ name, input }] };
}

export function startPlanning(repo_url: string, more: object = {}): Reply {
  return call("start_planning", { repo_url, task_description: "Add user authentication", ...more });
}

export function propose(plan: Plan): Reply[] {
  return [call("propose_plan", plan), { text: "Here is the plan. Tell me what to change, or approve it." }];
}

export function planning(repoUrl: string, plan: Plan = PLAN): Reply[] {
  return [startPlanning(repoUrl), call("Read", { file_path: "app/auth.py" }), ...propose(plan)];
}

/** A run that does what `PLAN` says. */
export const IMPLEMENTATION: Reply[] = [
  call("Write", { file_path: "app/sessions.py", content: "SESSIONS: dict[str, str] = {}\n" }),
  call("complete_step", { step_number: 1 }),
  call("Edit", { file_path: "app/auth.py", old_string: OLD_LINE, new_string: NEW_LINE }),
  call("complete_step", { step_number: 2 }),
  { text: "Callers are now looked up by their cookie." },
];

/** A run's first reply, which keeps it going until `Model.release`. */
export const HELD: Reply = { ...call("Bash", { command: "true" }), text: "Looking around.", hold: true };

/** A follow-up that writes a file, and fails before it can be pushed. */
export const UNFINISHED_FOLLOW_UP: Reply[] = [
  call("Write", { file_path: "CHANGES.md", content: "Sessions.\n" }),
  { status: 400, error: "Your credit balance is too low" },
];
