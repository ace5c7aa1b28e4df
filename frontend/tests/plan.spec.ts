import { only } from "./harness/api";
import { expect, test } from "./harness/fixtures";
import { call, JWT_PLAN, OLD_LINE, PLAN, propose } from "./harness/sample";

test("a step shows its files and checked evidence, which open at the pinned commit", async ({
  page,
  planned: chat,
  api,
  repo,
}) => {
  const { commit } = await api.session(chat.id);
  await repo.push("main", { "app/auth.py": "# Moved on.\n" });
  const steps = chat.plan().getByRole("list", { name: "Steps" }).getByRole("listitem");
  await expect(steps.first().getByRole("img", { name: "Create" })).toBeVisible();
  await expect(steps.first()).toContainText("app/sessions.py");
  await expect(steps.last().getByRole("figure")).toContainText(OLD_LINE);
  await expect(steps.last().getByRole("link")).toHaveAttribute(
    "href",
    `${repo.link}/blob/${commit ?? ""}/app/auth.py#L5`,
  );

  await chat.button("app/auth.py:5").click();

  const viewer = page.getByRole("dialog", { name: "app/auth.py" });
  await expect(viewer).toContainText("Who is calling.");
  await expect(viewer).toContainText(commit?.slice(0, 7) ?? "");
  const [mark, line] = [viewer.locator("mark"), viewer.getByText('"anonymous"', { exact: true })];
  const middle = async (of: typeof mark) => of.boundingBox().then((box) => (box ? box.y + box.height / 2 : NaN));
  expect(Math.abs((await middle(mark)) - (await middle(line)))).toBeLessThan(3);
});

test("a comment on a step leads to a revision that shows what changed", async ({ page, planned: chat, api, model }) => {
  await model.script("chat", propose(JWT_PLAN));
  await chat.button("Comment on step 1").click();
  await expect(page.getByRole("textbox", { name: "Your comment on step 1" })).toBeInViewport();
  await page.keyboard.type("No state on the server, please");
  await chat.button("Comment").click();

  await expect(chat.ownMessages.last()).toContainText("On step 1 of revision 1");
  await expect(chat.replies.nth(1), "the thread moves on to the answer").toBeInViewport();
  await expect(chat.plan(2).getByRole("listitem").first()).toContainText("Changed");
  await expect(chat.plan(2).getByRole("listitem").nth(1)).not.toContainText("Changed");
  await api.idle(chat.id);
  expect((await model.heard()).at(-1)).toMatch(/step 1[^]*No state on the server, please/i);

  await chat.plan(1).getByRole("button", { name: PLAN.title }).click();
  await expect(chat.plan(1)).toContainText("Add a session store.");
  await expect(chat.plan(1)).toContainText("Replaced by revision 2");
  await expect(chat.plan(1).getByRole("button", { name: /Approve|Edit|Comment/ })).toHaveCount(0);

  await chat.button("What changed").click();
  await expect(page.locator(".diff-code-delete")).toContainText(["Add a session store."]);
  await expect(page.locator(".diff-code-insert")).toContainText(["Add JWT signing and checking."]);
});

test("an edit is checked against the code, and then becomes the revision that is approved", async ({
  page,
  planned: chat,
  api,
  repo,
}) => {
  await chat.button("Edit").click();
  const editor = page.getByRole("dialog", { name: "Edit revision 1" });
  await editor.getByRole("textbox", { name: "Title" }).fill("Require a session");
  await editor.getByRole("button", { name: "Add a step" }).click();
  const step = editor.getByRole("group", { name: "Step 3" });
  await step.getByRole("textbox", { name: "Description" }).fill("Refuse unknown callers.");
  await step.getByRole("button", { name: "Add a file" }).click();
  await step.getByRole("textbox", { name: "Path of file 1" }).fill("app/servers.py");
  await chat.confirm("Save as revision 2");
  await expect(editor.getByRole("alert")).toContainText("Nearest: app/server.py");
  expect(await api.session(chat.id)).toMatchObject({ revision: 1 });

  await step.getByRole("textbox", { name: "Path of file 1" }).fill("app/server.py");
  await step.getByRole("button", { name: "Move up" }).click();
  await chat.confirm("Save as revision 2");

  await expect(chat.plan(2)).toContainText("edited by you");
  await expect(chat.plan(2).getByRole("listitem").nth(1)).toContainText("Refuse unknown callers.New");
  await chat.button("Approve").click();
  await expect(chat.tasks).toContainText("Require a session");
  expect(only(await repo.issues()).body).toContain("Refuse unknown callers.");
});

test("Approve, pressed twice and in two tabs, files one issue", async ({ page, context, planned: chat, api, repo }) => {
  const stale = await context.newPage();
  await stale.routeWebSocket(/\/ws\?/, () => undefined);
  await stale.goto(page.url());
  const staleButton = stale.getByRole("button", { name: "Approve", exact: true });
  await expect(staleButton).toBeVisible();

  await chat.button("Approve").dblclick();
  const [response] = await Promise.all([stale.waitForResponse("**/approve"), staleButton.click()]);

  expect(response.status()).toBe(202);
  await expect(chat.plan()).toContainText("Approved");
  expect(await repo.issues()).toHaveLength(1);
  expect(await api.task()).toMatchObject({ status: "ready_to_implement" });
});

test("a doubtful approval offers the button instead", async ({ page, planned: chat, api, model, repo }) => {
  await model.script("judge", [call("judge_consent", { approved: false })]);
  await chat.say("hm", call("approve_plan"), { text: "Use the button if you agree." });
  await repo.expectUntouched();

  const offer = page.getByRole("region", { name: "Approval needed" });
  await offer.getByRole("button", { name: "Approve: revision 1" }).click();
  await expect(chat.plan()).toContainText("Approved");
  await expect(offer.getByRole("button")).toHaveCount(0);
  expect(await api.tasks()).toHaveLength(1);
});

test("Cancel asks first, and then ends the session", async ({ planned: chat, api, repo }) => {
  await chat.button("Cancel").click();
  await chat.confirm("Keep it");
  expect(await api.session(chat.id)).toMatchObject({ status: "active" });

  await chat.button("Cancel").click();
  await chat.confirm("Cancel planning");
  await expect(chat.plan()).toContainText("Cancelled");
  await expect(chat.button("Approve")).toBeHidden();
  expect(await api.session(chat.id)).toMatchObject({ status: "cancelled" });
  await repo.expectUntouched();
});

test("a plan that arrives below the visible part of the thread does not count as seen", async ({
  page,
  planned: chat,
  api,
  model,
}) => {
  await page.setViewportSize({ width: 1280, height: 500 });
  await expect(chat.replies.last()).toBeInViewport();
  await chat.thread.hover();
  await page.mouse.wheel(0, -5_000);
  await expect(chat.ownMessages.first()).toBeInViewport();
  await model.script("chat", propose(JWT_PLAN));
  await api.say(chat.id, "Use JWT");
  await expect(chat.plan(2)).toBeAttached();
  await expect(chat.plan(2)).not.toBeInViewport();

  await chat.approveInWords("Please read the new revision.");

  const session = await api.session(chat.id);
  expect((await api.userMessages(chat.id)).at(-1)?.seen_seq).toBeLessThan((await api.revision(session.id, 2)).seq);
  expect(session.status).toBe("active");
});
