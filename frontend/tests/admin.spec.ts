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
  model,
}) => {
  /** Gives the id of a new conversation, whose summary the model refuses once. */
  const failToSummarise = async (text: string) => {
    const id = await api.newConversation();
    await api.say(id, text);
    await model.script("summary", [{ status: 400, error: "Your credit balance is too low" }], text);
    await api.http.POST("/api/v1/conversations/{id}/compact", { params: { path: { id } } });
    return id;
  };
  const jobs = page.getByRole("region", { name: "Jobs" }).getByRole("listitem").filter({ hasText: "compact" });
  const first = await failToSummarise("Remember the otters");
  await page.goto("/queues");
  await page.getByRole("combobox", { name: "State" }).selectOption("Dead");
  const job = jobs.filter({ hasText: first }).filter({ hasText: "Dead" });

  await job.getByText("compact").click();
  await expect(job.getByRole("blockquote")).toHaveText([/Attempt 1.*Your credit balance is too low/]);
  await signedIn.button("Retry").click();
  await expect(job).toBeHidden();
  await expect
    .poll(async () => (await api.events(first)).at(-1))
    .toMatchObject({ type: "notice", level: "info", text: expect.stringContaining("were summarised") });

  const hopeless = jobs.filter({ hasText: await failToSummarise("Remember the herons") });
  await hopeless.getByText("compact").click();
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
