import type { Page } from "@playwright/test";
import { byId } from "../src/api/client";
import { only } from "./harness/api";
import { expect, test } from "./harness/fixtures";
import { call, IMPLEMENTATION, PLAN } from "./harness/sample";

const PLANNED = only(PLAN.verify);
const OTHER = "test -f app/sessions.py";
const GIVING_UP = Array.from({ length: 2 }, () => ({ text: "That is all." }));

function partsOf(page: Page) {
  return {
    status: page.getByRole("region", { name: "Status" }),
    commands: page.getByRole("region", { name: "Verify commands" }),
    conformance: page.getByRole("region", { name: "Conformance" }),
    question: page.getByRole("group", { name: "Question" }),
    dialog: page.getByRole("dialog"),
    field: (number: number) => page.getByRole("textbox", { name: `Command ${number}` }),
  };
}

test("the verify commands are changed on the task, and the next run must pass them", async ({
  page,
  signedIn,
  api,
  model,
  seedPlan,
}) => {
  const task = await api.approve(await seedPlan());
  const { commands, conformance, dialog, field } = partsOf(page);
  const twoLines = "cd app\ntest -f auth.py";
  await page.goto(`/tasks/${task.id}`);
  await expect(commands.getByRole("listitem")).toHaveText([PLANNED]);
  await expect(commands).not.toContainText("replaced");

  await signedIn.button("Change").click();
  await expect(field(1)).toHaveValue(PLANNED);
  await field(1).fill(OTHER);
  await signedIn.button("Add a command").click();
  await expect(field(2)).toBeFocused();
  await field(2).fill(twoLines);
  await signedIn.confirm("Save");

  await expect(dialog).toBeHidden();
  await expect(commands.getByRole("listitem")).toHaveText([OTHER, twoLines]);
  await expect(commands).toContainText("The plan's own commands were replaced.");
  await model.script("runner", IMPLEMENTATION);
  await signedIn.button("Start").click();
  const passed = conformance.getByRole("listitem").filter({ has: page.getByRole("img", { name: "Passed" }) });
  await expect(passed).toContainText([OTHER, twoLines]);

  await signedIn.button("Change").click();
  await signedIn.button("Remove command 2").click();
  await signedIn.button("Remove command 1").click();
  await signedIn.confirm("Save");
  await expect(commands).toContainText("None.");
});

test("typed commands outlast a refusal, a reload and the task's end", async ({ page, signedIn, api, seedPlan }) => {
  const task = await api.approve(await seedPlan());
  const { commands, dialog, field } = partsOf(page);
  const tooLong = `echo ${"x".repeat(10_000)}`;
  await page.goto(`/tasks/${task.id}`);
  await signedIn.button("Change").click();
  await field(1).fill(tooLong);

  await signedIn.confirm("Save");
  await expect(dialog.getByRole("alert")).toContainText("commands");
  await expect(field(1)).toHaveValue(tooLong);
  await page.reload();
  await signedIn.button("Change").click();
  await expect(field(1)).toHaveValue(tooLong);
  await signedIn.confirm("Discard");
  await signedIn.button("Change").click();
  await expect(field(1)).toHaveValue(PLANNED);

  await field(1).fill(OTHER);
  await api.http.POST("/api/v1/tasks/{id}/cancel", byId(task.id));
  await signedIn.confirm("Save");
  await expect(dialog.getByRole("alert")).toContainText("cancelled");
  await expect(field(1)).toHaveValue(OTHER);
  await signedIn.confirm("Close");
  await expect(commands.getByRole("listitem")).toHaveText([PLANNED]);
  await expect(commands.getByRole("button")).toHaveCount(0);
});

test("a command that cannot start is changed from its question", async ({
  page,
  signedIn: chat,
  api,
  model,
  seedPlan,
}) => {
  const id = await seedPlan(undefined, { ...PLAN, verify: ["no-such-tester app"] });
  await api.approve(id, "waiting_input");
  const { question, dialog, field } = partsOf(page);
  await chat.open(id);
  await expect(question).toContainText("no-such-tester");
  await expect(question.getByRole("button")).toHaveText(["Change the commands", "Go on"]);

  await chat.button("Change the commands").click();
  await expect(field(1)).toHaveValue("no-such-tester app");
  await field(1).fill(OTHER);
  await model.script("runner", IMPLEMENTATION);
  await chat.confirm("Save and go on");

  await expect(dialog).toBeHidden();
  await expect(chat.tasks).toContainText("Under review");
  await expect(chat.thread).toContainText(`are now: ${OTHER}`);
  expect(await api.task()).toMatchObject({ failed_verify: [] });
});

test("the commands that a run proposes read as code, and are taken with a button", async ({
  page,
  planned: chat,
  api,
  model,
}) => {
  const proposal = call("ask_user", { question: "The grep proves little.", verify: [OTHER] });
  await model.script("runner", [proposal, ...IMPLEMENTATION]);
  const task = await api.approve(chat.id, "waiting_input");
  const { question, commands, status } = partsOf(page);
  await expect(chat.thread.locator("[data-type=task_updated]").last().locator("code")).toHaveText(OTHER);
  await expect(chat.thread).not.toContainText("```");
  await page.goto("/inbox");
  await expect(page.getByRole("list", { name: "Inbox" }).locator("code")).toHaveText(OTHER);

  await page.goto(`/tasks/${task.id}`);
  await expect(question.locator("pre")).toHaveText(OTHER);
  await expect(question.getByRole("button")).toContainText(["Use them", "Keep the plan's", "Change the commands"]);
  await expect(commands.getByRole("listitem")).toHaveText([PLANNED]);
  await chat.button("Use them").click();

  await expect(commands.getByRole("listitem")).toHaveText([OTHER]);
  await expect(status).toContainText("Under review");
});

test("a command that fails shows its output, and a ready pull request is not called a draft", async ({
  page,
  signedIn,
  api,
  model,
  repo,
  seedPlan,
}) => {
  const strict = "test ! -f junk || { printf '\\033[31m<b>%s</b> stray files\\033[0m\\n' $((6*7)); exit 3; }";
  await model.script("runner", IMPLEMENTATION);
  const task = await api.approve(await seedPlan(repo, { ...PLAN, verify: ["echo fine", strict] }), "under_review");
  await expect.poll(() => repo.pulls()).toMatchObject([{ pull: { draft: false } }]);
  const { status, conformance } = partsOf(page);
  await page.goto(`/tasks/${task.id}`);

  await model.script("runner", [call("Write", { file_path: "junk", content: "x\n" }), ...GIVING_UP]);
  await model.script("runner", [call("ask_user", { question: "May the junk go?" })], "planloop/proof");
  await page.getByRole("textbox", { name: "Follow-up" }).fill("Add some junk");
  await signedIn.button("Send follow-up").click();

  // The failed proof starts a repair, which must not be left to take a later test's replies.
  await expect(status).toContainText("May the junk go?");
  await expect(conformance.locator("pre")).toHaveText([/^<b>42<\/b> stray files$/m]);
  await expect(status).toContainText("The pull request is not ready to merge, because this verify command fails");
  await expect(status).not.toContainText("draft");
  expect(only(await repo.pulls()).pull).toMatchObject({ draft: false });
});
