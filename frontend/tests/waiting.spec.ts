import type { Locator } from "@playwright/test";
import { expect, test } from "./harness/fixtures";
import { IMPLEMENTATION, PLAN, planning } from "./harness/sample";

/** Long enough to be seen by a page that polls, and short enough to wait out. */
const LIMIT_SECONDS = 10;

test.use({ role: "admin" });

// The server is shared, so a test that fails must leave no queue paused.
test.afterEach(async ({ api, repo }) => {
  for (const queue of ["repos", "forge", "runs"] as const) await api.setQueue(queue, "resume");
  await repo.recover();
});

/** `place` gives the reason once, and the time at which a limit that has just begun ends. */
async function expectLimit(place: Locator, reason: RegExp) {
  await expect(place.getByText(reason)).toHaveCount(1);
  const until = place.getByText(/^Waiting until \d+:\d\d:\d\d/);
  const secondsLeft = (Date.parse((await until.getAttribute("datetime")) ?? "") - Date.now()) / 1000;
  expect(secondsLeft).toBeGreaterThan(0);
  expect(secondsLeft).toBeLessThan(LIMIT_SECONDS * 1.5);
}

test("a session says which paused queue it waits for, once", async ({ page, chat, api, repo }) => {
  await api.setQueue("repos", "pause");
  await chat.send(`Add user authentication to ${repo.link}`, ...planning(repo.link));

  await expect(chat.session).toContainText("paused the repos queue");
  await expect(page.getByText("paused the repos queue")).toHaveCount(1);
  await api.setQueue("repos", "resume");
  await expect(chat.plan()).toContainText("Waiting for you");
  await expect(chat.session).not.toContainText("paused");

  await api.setQueue("forge", "pause");
  await chat.button("Approve").click();
  await expect(chat.session).toContainText("paused the forge queue");
  await api.setQueue("forge", "resume");
  await expect(chat.tasks).toContainText("Ready to implement");
});

test("a task says which paused queue it waits for, wherever it is shown", async ({
  page,
  planned: chat,
  api,
  model,
}) => {
  await model.script("runner", IMPLEMENTATION);
  await api.setQueue("runs", "pause");
  await chat.button("Approve and start").click();

  const reason = "paused the runs queue";
  await expect(chat.tasks.getByText(reason)).toHaveCount(1);
  await page.getByRole("link", { name: "Tasks" }).click();
  await expect(page.getByRole("list", { name: "Tasks" }).getByText(reason)).toHaveCount(1);
  await page.getByRole("link", { name: PLAN.title, exact: true }).click();
  const status = page.getByRole("region", { name: "Status" });
  await expect(status.getByText(reason)).toHaveCount(1);

  await api.setQueue("runs", "resume");
  await expect(status).toContainText("Under review");
  await expect(status).not.toContainText(reason);
});

test("a session and a task say until when the forge's rate limit holds them", async ({
  planned: chat,
  model,
  repo,
}) => {
  await model.script("runner", IMPLEMENTATION);
  await repo.limitRate("POST", "issues", LIMIT_SECONDS);
  await repo.limitRate("POST", "pulls", LIMIT_SECONDS);

  await chat.button("Approve and start").click();

  await expectLimit(chat.session, /rate.limit/i);
  await expect(chat.tasks).toBeVisible();
  await expectLimit(chat.tasks, /rate.limit/i);
  await expect(chat.tasks).toContainText("Under review");
  await expect(chat.tasks).not.toContainText(/rate.limit/i);
});

test("a conversation and a task say until when the model's rate limit holds them", async ({ planned: chat, model }) => {
  const limited = { status: 429, error: "Too many tokens", headers: { "retry-after": String(LIMIT_SECONDS) } };
  await chat.send("Is it safe?", limited, { text: "It is." });

  await expectLimit(chat.thread, /Too many tokens/);
  await expect(chat.replies.last()).toHaveText("It is.");
  await expect(chat.thread).not.toContainText("Too many tokens");

  await model.script("runner", [limited, ...IMPLEMENTATION]);
  await chat.button("Approve and start").click();
  await expectLimit(chat.tasks, /Too many tokens/);
  await expect(chat.tasks).toContainText("Under review");
});

test("a cancelled task says that its issue is still open, until it is closed", async ({
  page,
  signedIn,
  api,
  repo,
  seedPlan,
}) => {
  const task = await api.approve(await seedPlan());
  await repo.fail("PATCH", `issues/${task.issue_number}`, 500, "The forge is down", 100);
  await page.goto(`/tasks/${task.id}`);
  await signedIn.button("Cancel task").click();
  await signedIn.confirm("Cancel task");

  const status = page.getByRole("region", { name: "Status" });
  await expect(status).toContainText("Cancelled");
  await expect(status).toContainText("still open");
  await repo.recover();
  await expect(status).not.toContainText("still open");
  expect(await repo.issues()).toMatchObject([{ state: "closed" }]);
});
