import { expect, test } from "./harness/fixtures";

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

  await signedIn.button("Resume").click();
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
  await expect(signedIn.button("Pause")).toHaveCount(4);
});

test("a dead job shows its attempts and errors, and is retried or discarded", async ({
  page,
  signedIn,
  api,
  repo,
  seedPlan,
}) => {
  const task = await api.approve(await seedPlan());
  await repo.fail("PATCH", `issues/${task.issue_number}`, 422, "The issue is locked", 100);
  await api.http.POST("/api/v1/tasks/{id}/cancel", { params: { path: { id: task.id } } });
  await page.goto("/queues");
  await page.getByRole("combobox", { name: "State" }).selectOption("Dead");
  const job = page
    .getByRole("region", { name: "Jobs" })
    .getByRole("listitem")
    .filter({ hasText: "close_task" })
    .filter({ hasText: task.id });

  await job.getByText("close_task").click();
  await expect(job.getByRole("blockquote")).toHaveText([/Attempt 1.*The issue is locked/]);
  await repo.recover();
  await signedIn.button("Retry").click();
  await expect(job).toBeHidden();
  await expect.poll(() => repo.issues()).toMatchObject([{ state: "closed" }]);

  const second = await api.approve(await seedPlan());
  await repo.fail("PATCH", `issues/${second.issue_number}`, 422, "The issue is locked", 100);
  await api.http.POST("/api/v1/tasks/{id}/cancel", { params: { path: { id: second.id } } });
  const hopeless = page.getByRole("listitem").filter({ hasText: "close_task" }).filter({ hasText: second.id });
  await hopeless.getByText("close_task").click();
  await hopeless.getByRole("button", { name: "Discard" }).click();
  await expect(hopeless).toBeHidden();
  await page.getByRole("combobox", { name: "State" }).selectOption("Discarded");
  await expect(hopeless).toContainText("Discarded");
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

  // The stand-in takes any request without tools for a summary.
  await model.script("summary", [{ status: 401, error: "invalid x-api-key" }], probe);
  await signedIn.button("Run the checks").click();
  const checks = page.getByRole("list", { name: "Checks" }).getByRole("listitem");
  const failed = checks.filter({ has: page.getByRole("img", { name: "Fails" }) });
  await expect(failed).toHaveText([/^Model.*invalid x-api-key.*Check PLANLOOP_MODEL/s]);
  for (const part of ["Postgres", "Redis", "Forge", "Executor"]) {
    await expect(checks.getByText(part, { exact: true })).toBeVisible();
  }

  await signedIn.button("Run the checks").click();
  await expect(page.getByRole("status")).toContainText("checks pass");
});
