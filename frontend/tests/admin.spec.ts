import type { Route } from "@playwright/test";
import { expect, test } from "./harness/fixtures";
import { call, IMPLEMENTATION } from "./harness/sample";

test.use({ role: "admin" });

test("a paused queue holds its jobs until it is resumed", async ({ page, signedIn, api, repo, seedPlan }) => {
  const task = await api.approve(await seedPlan());
  await page.goto("/queues");
  const forge = page.getByRole("region", { name: "Queue forge" });
  await forge.getByRole("button", { name: "Pause" }).click();
  await expect(forge).toContainText("Paused");

  await api.http.POST("/api/v1/tasks/{id}/cancel", { params: { path: { id: task.id } } });
  await expect(forge).toContainText(/Waiting[1-9]/);
  await expect(forge, "it waits longer than a free queue would let it").toContainText(
    /Oldest wait([2-9]|\d\d)[\d.]* s/,
  );
  expect(await repo.issues()).toMatchObject([{ state: "open" }]);

  await signedIn.button("Resume forge").click();
  await expect(forge).toContainText("Waiting0");
  await expect(forge).not.toContainText("Paused");
  await expect.poll(() => repo.issues()).toMatchObject([{ state: "closed" }]);
});

test("the dashboard plots each measure, and lists the live workers", async ({ page, signedIn, seedPlan }) => {
  await seedPlan();
  await page.goto("/queues");

  await expect(page.getByRole("figure")).toContainText(["Depth", "Oldest wait", "Throughput", "Failures"]);
  await expect(page.getByRole("img", { name: /^Throughput, highest:.* repos [1-9]/ }).locator("canvas")).toBeVisible();
  const [request] = await Promise.all([
    page.waitForRequest(/history\?minutes=1440/),
    page.getByLabel("24 hours").check(),
  ]);
  expect((await request.response())?.status()).toBe(200);
  await expect(page.getByRole("region", { name: "Workers" }).getByRole("listitem").first()).toContainText("forge");
  await expect(signedIn.button("Pause forge")).toBeVisible();
  await expect(page.getByRole("button", { name: "Pause" })).toHaveCount(4);
  await expect(page.getByRole("alert"), "every queue is served").toBeHidden();
});

test("the set-up page checks each part on request, and gives the fix for a failure", async ({
  page,
  signedIn,
  model,
}) => {
  await page.goto("/setup");
  await expect(signedIn.button("Run the checks")).toBeVisible();
  const probe = "This is a connection test";
  expect((await model.requests()).filter(({ system }) => system.includes(probe))).toEqual([]);

  await model.script("doctor", [{ status: 401, error: "invalid x-api-key" }], probe);
  await signedIn.button("Run the checks").click();
  const checks = page.getByRole("list", { name: "Checks" }).getByRole("listitem");
  const failed = checks.filter({ has: page.getByRole("img", { name: "Fails" }) });
  await expect(failed).toHaveText([/^Model.*invalid x-api-key.*Check PLANLOOP_MODEL/s]);
  await expect(page.getByRole("status")).toContainText("restart planloop");
  for (const part of ["Postgres", "Redis", "Forge", "Executor"]) {
    await expect(checks.getByText(part, { exact: true })).toBeVisible();
  }

  await signedIn.button("Run the checks").click();
  await expect(page.getByRole("status")).toContainText("checks pass");

  await page.getByRole("link", { name: "Queues" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Queues");
  await page.goBack();
  await expect(page.getByRole("heading", { name: "Check this installation" }), "the result is dropped").toBeVisible();
});

test("the set-up page tries what a task needs on a repository", async ({ page, signedIn, repo }) => {
  await page.goto("/setup");
  const field = page.getByRole("textbox", { name: "Repository" });
  await field.fill("not a repository");
  await signedIn.button("Run the checks").click();
  await expect(page.getByRole("alert")).toBeVisible();
  await expect(field).toHaveValue("not a repository");

  await repo.fail("POST", "issues", 403, "Resource not accessible by personal access token");
  await field.fill(` ${repo.name} `);
  await field.press("Enter");

  const parts = page.getByRole("region", { name: `On ${repo.name}` }).getByRole("listitem");
  await expect(parts.locator("b")).toHaveText([
    "Fetching the code",
    "Filing issues",
    "Pushing a branch",
    "Opening pull requests",
    "Reading checks",
    "Looking up reviewers",
    "Showing proofs as commit statuses",
  ]);
  const failed = page.getByRole("listitem").filter({ has: page.getByRole("img", { name: "Fails" }) });
  await expect(failed).toHaveText([/^Filing issues.*the right to write issues/s]);
  await signedIn.button("Run the checks").click();
  await expect(page.getByRole("status")).toContainText("checks pass. planloop is ready to use.");

  await field.fill("test/another");
  await expect(page.getByRole("status")).toHaveText(/checks pass. Run them again to try this repository.$/);
  await field.fill(repo.name);
  const held = new Promise<Route>((resolve) => void page.route("**/admin/checks*", resolve));
  await field.press("Enter");
  await expect(page.getByRole("status")).toHaveText(/^Running the checks/);
  await (await held).abort();
  await expect(page.getByRole("alert")).toContainText("The server cannot be reached");
  await expect(page.getByRole("main")).not.toContainText("checks pass");
});

test("the set-up page waits two minutes for its checks", async ({ page, signedIn }) => {
  await page.clock.install();
  await page.goto("/setup");
  const held = new Promise<Route>((resolve) => void page.route("**/admin/checks*", resolve));
  await signedIn.button("Run the checks").click();
  const request = await held;
  await expect(page.getByRole("status")).toContainText("up to two minutes");

  await page.clock.fastForward("02:00");
  await request.continue();

  await expect(page.getByRole("status")).toContainText("checks pass");
});

test("the job that fetches a task's branch for the chat is listed", async ({
  page,
  planned: chat,
  api,
  model,
  server,
}) => {
  await model.script("runner", IMPLEMENTATION);
  const task = await api.approve(chat.id, "under_review");
  // The proof fetches the same commit, and the chat would then have no need to.
  await expect.poll(async () => (await api.task()).proof).toMatch(/passed|fail/);
  server.evict(task.repo);
  await chat.say("Show me the store", call("Read", { file_path: "app/sessions.py" }), { text: "There it is." });

  await page.goto("/queues");
  await page.getByRole("combobox", { name: "Queue" }).selectOption("Repos");

  const jobs = page.getByRole("region", { name: "Jobs" }).getByRole("listitem").filter({ hasText: task.id });
  await expect(jobs).toContainText([/^fetch_branch.*Done/]);
});
