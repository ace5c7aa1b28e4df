import { expect, test } from "./harness/fixtures";
import { hurryPolls } from "./harness/polls";
import { call, FILES, IMPLEMENTATION, OLD_LINE, PLAN } from "./harness/sample";
import { transcript } from "./harness/standins";

test.beforeEach(({ context }) => hurryPolls(context));

test("a task shows its live checklist and log, then its diff, conformance and usage", async ({
  page,
  signedIn,
  api,
  model,
  seedPlan,
}) => {
  const task = await api.approve(await seedPlan());
  await model.script("runner", [
    call("Bash", {
      command:
        "echo 'SESSIONS = {}' > app/sessions.py; echo notes > 'to do.txt'; printf '\\0' > 'é logo.png'; echo made-$((6*7))",
    }),
    call("complete_step", { step_number: 1 }),
    { text: "I left the second step undone, and stopped here.", hold: true },
  ]);
  await page.goto(`/tasks/${task.id}`);
  const status = page.getByRole("region", { name: "Status" });
  await signedIn.button("Start").click();

  await expect(status).toContainText("Implementing");
  const checklist = page.getByRole("region", { name: "Checklist" });
  await expect(checklist.getByRole("listitem").first().getByRole("img", { name: "Completed" })).toBeVisible();
  await expect(checklist).toContainText("1/2");
  await page.getByRole("tab", { name: "Log" }).click();
  await expect(page.getByRole("log")).toContainText("made-42");

  await model.script(
    "runner",
    Array.from({ length: 4 }, () => ({ text: "That is all." })),
    "I left the second step undone",
  );
  await expect.poll(() => model.requests("runner")).toHaveLength(3);
  await model.release();
  await expect(status).toContainText("Under review");
  await page.getByRole("tab", { name: "Changes" }).click();
  await expect(page.getByRole("tabpanel")).toContainText("3 files changed");
  await expect(page.getByRole("tabpanel").locator("summary")).toContainText([
    "app/sessions.py",
    "to do.txt",
    "é logo.pngNew",
  ]);

  await page.getByRole("tab", { name: "Overview" }).click();
  await expect(page.getByRole("region", { name: "Conformance" }).getByRole("listitem")).toContainText([
    "planned but left untouchedapp/auth.py",
    "changed outside the planto do.txt",
    "Exit status 1",
  ]);
  await expect(page.getByRole("region", { name: "Usage" })).toContainText(/Output tokens[1-9]/);
  await page.getByRole("tab", { name: "Plan" }).click();
  await expect(page.getByRole("tabpanel")).toContainText(OLD_LINE);
});

test("a question waits in the inbox and the tab's title, and its answer resumes the run", async ({
  page,
  signedIn,
  api,
  model,
  seedPlan,
}) => {
  const question = "How long should a session last?";
  await model.script("runner", [call("ask_user", { question, options: ["An hour", "A day"] }), ...IMPLEMENTATION]);
  await api.approve(await seedPlan(), "waiting_input");

  await page.goto("/inbox");
  await expect(page).toHaveTitle("(1) Inbox · planloop");
  const inbox = page.getByRole("list", { name: "Inbox" });
  await expect(inbox).toContainText(question);
  await inbox.getByRole("link", { name: PLAN.title }).click();
  await expect(page).toHaveTitle(`${PLAN.title} · planloop`);
  await signedIn.button("A day").click();

  await expect(page.getByRole("region", { name: "Status" })).toContainText("Under review");
  const { messages } = await model.lastRequest("runner");
  const asked = messages.findIndex(({ calls }) => calls.some(({ name }) => name === "ask_user"));
  expect(asked, "the run has its history back").toBeGreaterThan(0);
  const answer = transcript({ messages: messages.slice(asked + 1) });
  expect(answer).toContain("A day");
  expect(answer).not.toContain("An hour");
  await page.getByRole("link", { name: "Inbox" }).click();
  await expect(inbox.getByRole("listitem")).toHaveText([/waits for your review/]);
});

test("a failure is retried from the inbox, and a follow-up adds to the pull request", async ({
  page,
  signedIn,
  api,
  model,
  repo,
  seedPlan,
}) => {
  await model.script("runner", [{ status: 400, error: "Your credit balance is too low" }, ...IMPLEMENTATION]);
  const task = await api.approve(await seedPlan(), "failed");

  await page.goto("/inbox");
  await expect(page.getByRole("list", { name: "Inbox" })).toContainText("Your credit balance is too low");
  await signedIn.button("Retry").click();
  await expect.poll(() => api.task()).toMatchObject({ status: "under_review" });

  await page.goto(`/tasks/${task.id}`);
  await model.script("runner", [
    call("Write", { file_path: "CHANGES.md", content: "Sessions.\n" }),
    { text: "Noted it." },
  ]);
  await page.getByRole("textbox", { name: "Follow-up" }).fill("Mention it in a changelog");
  await signedIn.button("Send follow-up").click();

  await expect(page.getByRole("region", { name: "Runs" }).getByRole("listitem")).toContainText([
    "Failed",
    "Pushed",
    "Follow-upPushed",
  ]);
  expect(transcript(await model.lastRequest("runner"))).toContain("Mention it in a changelog");
  await expect(page.getByRole("region", { name: "Conformance" })).toContainText("CHANGES.md");
  expect(await repo.pulls()).toHaveLength(1);
});

test("drift is asked about in the conversation, with its two answers alone", async ({
  page,
  planned: chat,
  api,
  model,
  repo,
}) => {
  const { commit } = await api.session(chat.id);
  const base = await repo.push("main", { "app/auth.py": `${FILES["app/auth.py"]}# A later change.\n` });
  await chat.button("Approve and start").click();

  const question = chat.tasks.getByRole("group", { name: "Question" });
  await expect(question).toContainText("app/auth.py");
  await expect(question.getByRole("button")).toHaveText(["Go on", "Plan again"]);
  await model.script("runner", IMPLEMENTATION);
  await chat.button("Go on").click();
  await expect(chat.tasks).toContainText("Under review");

  await chat.tasks.getByRole("link", { name: PLAN.title }).click();
  const details = page.getByRole("region", { name: "Details" });
  await expect(details).toContainText(`main at ${base.slice(0, 7)}`);
  await expect(details).toContainText(`checked at ${String(commit).slice(0, 7)}`);
});

test("an action that the model offers waits for the button", async ({ planned: chat, api, repo }) => {
  const task = await api.approve(chat.id);
  await chat.say("Drop that task", call("offer_task_action", { task_id: task.id, action: "cancel" }), {
    text: "Here you are.",
  });
  expect(await api.task()).toMatchObject({ status: "ready_to_implement" });

  await chat.button("Cancel the task").click();
  await expect(chat.tasks).toContainText("Cancelled");
  await expect.poll(() => repo.issues()).toMatchObject([{ state: "closed" }]);
});

test("a tool that reads a task names it, in any conversation", async ({ page, chat, api, model, seedPlan }) => {
  await model.script("runner", IMPLEMENTATION);
  const { id: task_id } = await api.approve(await seedPlan(), "under_review");

  await chat.say(
    "What did it change?",
    call("read_task", { task_id, part: "diff" }),
    call("Read", { task_id, file_path: "app/sessions.py" }),
    call("read_task", { task_id: "the last one", part: "log" }),
    call("offer_task_action", { task_id, action: "verify" }),
    { text: "It added a store." },
  );

  const reads = chat.tool("read_task");
  await expect(reads).toHaveText([`Read a taskdiff· ${PLAN.title}`, /^Read a tasklog[^·]+$/]);
  await expect(chat.tool("Read").filter({ hasText: "sessions.py" })).toHaveText(`Readapp/sessions.py· ${PLAN.title}`);
  await reads.first().getByText("Read a task").click();
  await expect(reads.first()).toContainText("+SESSIONS: dict");
  await expect(chat.tool("offer_task_action")).toContainText("There is no button for that.");
  await expect(page.getByRole("region", { name: "Suggested action" })).toHaveCount(0);
});

test("tasks are filtered by repository and status, and cancelled", async ({
  page,
  signedIn,
  api,
  repo,
  newRepo,
  seedPlan,
}) => {
  const other = await newRepo();
  await api.approve(await seedPlan(repo));
  await api.approve(await seedPlan(other, { ...PLAN, title: "Another change" }));
  await page.goto("/tasks");
  const titles = page.getByRole("list", { name: "Tasks" }).getByRole("link");
  await expect(titles).toHaveText(["Another change", PLAN.title]);

  await page.getByRole("combobox", { name: "Repository" }).selectOption(repo.name);
  await expect(titles).toHaveText([PLAN.title]);
  await page.getByRole("combobox", { name: "Status" }).selectOption("Cancelled");
  await page.getByRole("link", { name: "Clear the filters" }).click();

  await page.getByRole("link", { name: "Another change" }).click();
  await signedIn.button("Cancel task").click();
  await signedIn.confirm("Cancel task");
  await expect(page.getByRole("region", { name: "Status" })).toContainText("Cancelled");
  await page.goto("/tasks?status=cancelled");
  await expect(titles).toHaveText(["Another change"]);
});

test("a plan is unread until it is marked, and its task leaves the inbox once cancelled", async ({
  page,
  signedIn,
  api,
  seedPlan,
}) => {
  const id = await seedPlan();
  await page.goto("/inbox");
  await expect(page).toHaveTitle("(1) Inbox · planloop");
  await signedIn.button("Mark all as read").click();
  await expect(page).toHaveTitle("Inbox · planloop");
  await expect(page.getByRole("list", { name: "Inbox" })).toContainText("waits for your approval");

  await api.approve(id);
  await expect(page.getByRole("list", { name: "Inbox" }).getByRole("button")).toHaveText(["Start"]);
  await expect(page).toHaveTitle("(1) Inbox · planloop");
  await api.cancelTasks();
  await expect(page.getByRole("heading", { name: "Nothing needs you" })).toBeVisible();
});
