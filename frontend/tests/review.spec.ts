import { only } from "./harness/api";
import { expect, test } from "./harness/fixtures";
import { hurryPolls } from "./harness/polls";
import { call, IMPLEMENTATION, NEW_LINE, UNFINISHED_FOLLOW_UP } from "./harness/sample";
import { transcript } from "./harness/standins";

test.beforeEach(({ context }) => hurryPolls(context));

test("Discard names the kept work and requests, and the next run has neither", async ({
  page,
  signedIn,
  api,
  model,
  seedPlan,
}) => {
  await model.script("runner", [...IMPLEMENTATION, ...UNFINISHED_FOLLOW_UP]);
  const task = await api.approve(await seedPlan(), "under_review");
  await page.goto(`/tasks/${task.id}`);
  const status = page.getByRole("region", { name: "Status" });
  const followUp = page.getByRole("textbox", { name: "Follow-up" });
  await expect(status.getByRole("button")).toHaveText(["Merge", "Cancel task"]);
  await followUp.fill("Mention it in a changelog");
  await followUp.press("Enter");

  await expect(status).toContainText("The next run takes the kept work and 1 unanswered request.");
  await expect(status.getByRole("button")).toHaveText(["Retry", "Discard", "Cancel task"]);
  await signedIn.button("Discard").click();
  await expect(page.getByRole("dialog")).toContainText("the kept work and 1 unanswered request");
  await signedIn.confirm("Keep it");
  expect(await api.task()).toMatchObject({ status: "failed", kept_work: true, open_requests: 1 });

  await signedIn.button("Discard").click();
  await signedIn.confirm("Discard");
  await expect(status).toContainText("Under review");
  await expect(status).not.toContainText("The next run takes");
  await expect(status.getByRole("button")).toHaveText(["Merge", "Cancel task"]);

  await model.script("runner", [call("Write", { file_path: "LICENSE", content: "MIT\n" }), { text: "Added." }]);
  await followUp.fill("Add a licence");
  await followUp.press("Enter");
  const conformance = page.getByRole("region", { name: "Conformance" });
  await expect(conformance).toContainText("LICENSE");
  await expect(conformance).not.toContainText("CHANGES.md");
  expect(transcript(await model.lastRequest("runner"))).not.toContain("changelog");
});

test("a discard that the model offers asks first too", async ({ page, planned: chat, api, model }) => {
  await model.script("runner", [...IMPLEMENTATION, ...UNFINISHED_FOLLOW_UP]);
  const task = await api.approve(chat.id, "under_review");
  await api.followUp(task.id, "Mention it in a changelog");
  await expect(chat.tasks).toContainText("The next run takes the kept work and 1 unanswered request.");
  await chat.say("Forget the changelog", call("offer_task_action", { task_id: task.id, action: "discard" }), {
    text: "Here you are.",
  });

  const offer = page.getByRole("region", { name: "Suggested action" }).getByRole("button");
  await offer.click();
  await expect(page.getByRole("dialog")).toContainText("the kept work and 1 unanswered request");
  expect(await api.task()).toMatchObject({ status: "failed" });
  await chat.confirm("Discard");

  await expect(chat.tasks).toContainText("Under review");
  await expect(offer).toBeDisabled();
  expect(await api.task()).toMatchObject({ kept_work: false, open_requests: 0 });
});

test("a follow-up that changes nothing says so, with the run's words as text", async ({
  page,
  planned: chat,
  api,
  model,
}) => {
  const said = "It is <b>already</b> **so**: see [the store](https://example.com/store).";
  await model.script("runner", [...IMPLEMENTATION, { text: said }]);
  const task = await api.approve(chat.id, "under_review");

  await api.followUp(task.id, "Keep the sessions in a dict");

  const expected = `changed nothing. It said: It is <b>already</b> so: see the store (https://example.com/store).`;
  await expect(chat.tasks).toContainText(expected);
  await expect(chat.tasks).toContainText("Under review");
  await page.goto(`/tasks/${task.id}`);
  await expect(page.getByRole("region", { name: "Status" })).toContainText(expected);
  await expect(page.getByRole("region", { name: "Runs" }).getByRole("listitem").last()).toContainText(
    "Changed nothing",
  );
});

test("the diff follows a person's push", async ({ page, planned: chat, api, model, repo }) => {
  await model.script("runner", IMPLEMENTATION);
  const task = await api.approve(chat.id, "under_review");
  await page.goto(`/tasks/${task.id}?tab=changes`);
  const added = page.locator(".diff-code-insert");
  await expect(added).toHaveText([NEW_LINE, "SESSIONS: dict[str, str] = {}"]);

  const head = await repo.push(task.branch, { "app/sessions.py": "SESSIONS = load()\n" });

  await expect(added).toHaveText([NEW_LINE, "SESSIONS = load()"]);
  await page.getByRole("tab", { name: "Overview" }).click();
  await expect(page.getByRole("region", { name: "Details" })).toContainText(`Head${head.slice(0, 7)}`);
  expect(await api.runs(task.id), "no run had a part in it").toHaveLength(1);
});

test("a verify command that fails is named as the reason for the draft", async ({
  page,
  signedIn: chat,
  api,
  model,
  repo,
  seedPlan,
}) => {
  const givingUp = Array.from({ length: 2 }, () => ({ text: "That is all." }));
  await model.script("runner", [...IMPLEMENTATION.slice(0, 2), call("complete_step", { step_number: 2 }), ...givingUp]);
  const task = await api.approve(await seedPlan(), "under_review");
  const reason = "is not ready to merge, because this verify command fails:grep -q SESSIONS app/auth.py";

  await chat.open(task.conversation_id);
  await expect(chat.tasks).toContainText("Checks fail on the base too");
  await expect(chat.tasks).toContainText(reason);
  await page.goto(`/tasks/${task.id}`);
  await expect(page.getByRole("region", { name: "Status" })).toContainText(reason);
  expect(only(await repo.pulls()).pull).toMatchObject({ draft: true });
});

test("a conflict with the base is named until it is resolved", async ({ page, planned: chat, api, model, repo }) => {
  await model.script("runner", IMPLEMENTATION);
  const task = await api.approve(chat.id, "under_review");

  await repo.act("pull", { number: task.pr_number, mergeable: false });

  await expect(chat.tasks).toContainText("Conflicts with the base");
  await page.goto(`/tasks/${task.id}`);
  const status = page.getByRole("region", { name: "Status" });
  await expect(status).toContainText("The branch conflicts with main, so its checks cannot run.");
  await repo.act("pull", { number: task.pr_number, mergeable: true });
  await expect(status).toContainText("No checks");
  await expect(status).not.toContainText(/conflict/i);
});

test("the kinds of check that the token cannot read are named", async ({ planned: chat, api, model, repo }) => {
  await model.script("runner", IMPLEMENTATION);
  const task = await api.approve(chat.id, "under_review");
  await expect(chat.tasks).toContainText("No checks");
  await expect(chat.tasks).not.toContainText("cannot read");

  const refusal = "Resource not accessible by personal access token";
  await repo.fail("GET", `commits/${task.head_commit}/check-runs`, 403, refusal, 1_000);

  await expect(chat.tasks).toContainText("token cannot read the check runs of apps other than Actions.");
  await repo.recover();
  await expect(chat.tasks).not.toContainText("cannot read");
});

test("the work so far is shown while a question is open, and follows each run", async ({
  page,
  signedIn,
  api,
  model,
  seedPlan,
}) => {
  const ask = (question: string) => call("ask_user", { question, options: ["Yes"] });
  await model.script("runner", [
    ...IMPLEMENTATION.slice(0, 2),
    ask("Shall I go on?"),
    ...IMPLEMENTATION.slice(2, 4),
    ask("Is that all?"),
    ...IMPLEMENTATION.slice(4),
  ]);
  const task = await api.approve(await seedPlan(), "waiting_input");
  await page.goto(`/tasks/${task.id}?tab=changes`);
  const soFar = page.getByRole("region", { name: "Work so far" });
  await expect(soFar).toContainText("There is no pull request for it.");
  await expect(soFar.locator(".diff-code-insert")).toHaveText(["SESSIONS: dict[str, str] = {}"]);

  await signedIn.button("Yes").click();
  await expect(soFar.locator(".diff-code-insert")).toHaveText([NEW_LINE, "SESSIONS: dict[str, str] = {}"]);
  await expect(page.getByRole("group", { name: "Question" })).toContainText("Is that all?");

  await signedIn.button("Yes").click();
  await expect(soFar).toBeHidden();
  await expect(page.getByRole("tabpanel")).toContainText("2 files changed");
});

test("kept work is shown apart from the pull request's diff", async ({ page, signedIn, api, model, seedPlan }) => {
  await model.script("runner", [...IMPLEMENTATION, ...UNFINISHED_FOLLOW_UP]);
  const task = await api.approve(await seedPlan(), "under_review");
  await page.goto(`/tasks/${task.id}?tab=changes`);
  const files = (name: string) => page.getByRole("region", { name }).locator("summary code");
  await expect(page.getByRole("tabpanel")).toContainText("2 files changed");

  await api.followUp(task.id, "Mention it in a changelog");

  await expect(files("Kept work")).toHaveText(["CHANGES.md"]);
  await expect(files("On the pull request")).toHaveText(["app/auth.py", "app/sessions.py"]);
  await signedIn.button("Discard").click();
  await signedIn.confirm("Discard");
  await expect(page.getByRole("tabpanel").locator("summary code")).toHaveText(["app/auth.py", "app/sessions.py"]);
});

test("work that was kept before any pull request is discarded without a word of one", async ({
  page,
  signedIn,
  api,
  model,
  seedPlan,
}) => {
  await model.script("runner", UNFINISHED_FOLLOW_UP);
  const task = await api.approve(await seedPlan(), "failed");
  await page.goto(`/tasks/${task.id}`);
  await expect(page.getByRole("textbox", { name: "Follow-up" })).toHaveAttribute("placeholder", /the kept work/);

  await signedIn.button("Discard").click();
  await expect(page.getByRole("dialog")).toContainText("the kept work, for good. A retry then starts afresh.");
  await signedIn.confirm("Discard");

  await page.getByRole("tab", { name: "Changes" }).click();
  await expect(page.getByRole("heading", { name: "No changes yet" })).toBeVisible();
});
