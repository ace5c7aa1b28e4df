// What the benchmark opens, made through the API with the scripted model, as a user's would be.

import { expect } from "@playwright/test";
import { body, byId } from "../../src/api/client";
import type { Api } from "../harness/api";
import { call, IMPLEMENTATION } from "../harness/sample";
import { Model, type Reply } from "../harness/standins";

const EVENTS = 5_000;
const LOG_BYTES = 10 * 2 ** 20;
export const CHANGED_FILES = 500;

export const LAST_REPLY = "That is the last of it.";
export const LAST_LINES = "still working";

/** About 100 words, with what models commonly put in a reply. */
export function markdown(number: number): string {
  return `## Finding ${number}

The handler in \`app/server.py\` trusts whatever \`current_user\` returns, so **any caller** can read the notes of another
by naming them. Looking the caller up by a cookie closes that, and leaves the rest of the service as it is.

- Keep the sessions in one store, so that signing out ends them everywhere.
- Refuse a request with no cookie, and say *why* in the answer.
- Cover both cases in the tests of the handler.

\`\`\`python
def current_user(request: dict) -> str:
    session = SESSIONS.get(request.get("cookie"))
    if session is None:
        raise Unauthorized("Sign in first: ${number}")
    return session.user
\`\`\`

`;
}

/** Adds turns of a question, four reads and a reply. Gives the number of events. */
export async function lengthen(api: Api, standins: string, id: string): Promise<number> {
  const events = async () => (await body(api.http.GET("/api/v1/conversations/{id}", byId(id)))).last_seq;
  const paths = ["README.md", "AGENTS.md", "app/auth.py", "app/server.py"];
  const reads = { calls: paths.map((file_path) => ({ name: "Read", input: { file_path } })) };
  const turn = async (question: string, text: string) => {
    // The model would otherwise keep every request, each with the whole history.
    const model = await Model.fromNow(standins);
    await model.script("chat", [reads, { text }]);
    await api.say(id, question);
  };

  for (let number = 1; number < EVENTS && (await events()) < EVENTS; number++) {
    await turn(`What else could go wrong with the sessions? This is question ${number}.`, markdown(number));
  }
  await turn("Is there more?", LAST_REPLY);
  return events();
}

/** With the two files of the sample's plan, they make up the diff. */
export function modules(): Record<string, string> {
  const handler = (number: number) => `def handle_${number}(request: dict) -> str:
    """Answers with the caller's notes."""
    user = request.get("user", "anonymous")
    return f"Notes of {user}, page ${number}"

`;
  const text = Array.from({ length: 7 }, (_, index) => handler(index)).join("\n");
  return Object.fromEntries(Array.from({ length: CHANGED_FILES - 2 }, (_, index) => [`app/pages/p${index}.py`, text]));
}

const CHANGE_MODULES = call("Bash", { command: `sed -i 's/request.get(.*/current_user(request)/' app/pages/*.py` });

/** Just under what the log keeps of one command, and in all just under what it keeps of one run. */
function testOutput(): Reply {
  const line = String.raw`tests/pages/test_handlers.py::test_notes_of_caller[%d] \033[32mPASSED\033[0m in 0.01s\n`;
  const calls = Array.from({ length: 15 }, (_, index) => ({
    name: "Bash",
    input: { command: `printf '${line}' $(seq ${index * 1_500} ${index * 1_500 + 1_499}); sleep 0.3` },
  }));
  return { calls };
}

async function logBytes(api: Api, id: string): Promise<number> {
  let bytes = 0;
  let after: number | undefined;
  for (;;) {
    const page = await body(api.http.GET("/api/v1/tasks/{id}/log", { params: { path: { id }, query: { after } } }));
    for (const { text } of page.items) bytes += Buffer.byteLength(text);
    after = page.items.at(-1)?.id;
    if (page.next == null) return bytes;
  }
}

/** Carries out a conversation's plan, with follow-ups until the log is long enough: one run's is cut at 2 MB. */
export async function bigTask(api: Api, model: Model, conversation: string) {
  await model.script("runner", [CHANGE_MODULES, testOutput(), ...IMPLEMENTATION]);
  const { id } = await api.approve(conversation, "under_review");
  const task = () => body(api.http.GET("/api/v1/tasks/{id}", byId(id)));

  let runs = 1;
  for (; runs < 10 && (await logBytes(api, id)) < LOG_BYTES; runs++) {
    await model.script("runner", [testOutput(), { text: "They pass." }]);
    await api.followUp(id, "Run the tests again");
    await expect.poll(task).toMatchObject({ status: "under_review" });
  }

  const { files, diff, cut } = await body(api.http.GET("/api/v1/tasks/{id}/diff", byId(id)));
  expect({ files: files.length, cut }).toEqual({ files: CHANGED_FILES, cut: false });
  return { id, runs, logBytes: await logBytes(api, id), diffBytes: Buffer.byteLength(diff) };
}

/** Starts a run that prints for nine minutes. A task has a text box beside its log and diff only during a run. */
export async function keepRunning(api: Api, model: Model, task: string) {
  const command = `for n in $(seq 1080); do echo "${LAST_LINES} $n"; sleep 0.5; done`;
  await model.script("runner", [call("Bash", { command })]);
  const before = await logBytes(api, task);
  await api.followUp(task, "Watch it for a while");
  await expect.poll(() => logBytes(api, task), { intervals: [2_000] }).toBeGreaterThan(before + 500);
}
