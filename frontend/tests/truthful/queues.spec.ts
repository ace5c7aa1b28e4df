import type { Page } from "@playwright/test";
import { body, byId } from "../../src/api/client";
import type { Api } from "../harness/api";
import { Deployment } from "../harness/deployment";
import { expect, signIn, test } from "../harness/fixtures";
import { hurryPolls } from "../harness/polls";
import { expectFocusWithin, pressTwice } from "../harness/presses";
import { IMPLEMENTATION, PLAN } from "../harness/sample";
import { settingsFor } from "../harness/server";
import { expectUsable } from "../harness/usable";

const NO_CREDIT = { status: 400, error: "Your credit balance is too low" };

test.use({ role: "admin", hasTouch: true });
test.beforeEach(({ context }) => hurryPolls(context));

const jobsOn = (page: Page) => page.getByRole("region", { name: "Jobs" }).getByRole("listitem");

/** Makes a conversation, and queues its summary. Gives its id. */
async function summarise(user: Api, text: string): Promise<string> {
  const id = await user.newConversation();
  await user.say(id, text);
  await body(user.http.POST("/api/v1/conversations/{id}/compact", byId(id)));
  return id;
}

// A worker counts as lost after 15 seconds. They pass while the first tests run.
let deployment: Deployment;
test.beforeAll(async ({ standins }) => {
  deployment = new Deployment(settingsFor(standins));
  await deployment.start();
  const worker = await deployment.worker("repos");
  const workers = async () => (await body(deployment.admin.http.GET("/api/v1/admin/workers"))).items;
  await expect.poll(workers).toHaveLength(1);
  await worker.stop("SIGKILL");
  await summarise(deployment.admin, "Nobody will summarise this");
});
test.afterAll(() => deployment.stop());

test("a double press on Pause acts once, and quick presses on two buttons both count", async ({ page, signedIn }) => {
  const posts: string[] = [];
  page.on("request", (request) => request.method() === "POST" && posts.push(request.url().replace(/.*queues\//, "")));
  await page.goto("/queues");
  const [pause, resume] = [signedIn.button("Pause runs"), signedIn.button("Resume runs")];

  await pressTwice("mouse", pause, () => expect(resume).toBeEnabled());
  await pressTwice("finger", resume, () => expect(pause).toBeEnabled());
  await expect(pause).toBeFocused();
  await page.keyboard.press("Enter");
  await signedIn.button("Pause repos").tap();
  await resume.tap();
  await signedIn.button("Resume repos").tap();

  await expect(page.getByRole("button", { name: "Pause", disabled: false })).toHaveCount(4);
  expect(posts).toEqual(["runs/pause", "runs/resume", "runs/pause", "repos/pause", "runs/resume", "repos/resume"]);
});

test("dead jobs say whose they are, and are retried once or discarded", async ({
  page,
  signedIn,
  api,
  newUser,
  model,
}) => {
  const failToSummarise = async (user: Api, text: string) => {
    await model.script("summary", [NO_CREDIT], text);
    const id = await summarise(user, text);
    return { id, row: jobsOn(page).filter({ hasText: "compact" }).filter({ hasText: id }) };
  };
  const colleague = await newUser();
  const { name } = (await body(colleague.http.GET("/api/v1/me"))).user;
  const herons = await failToSummarise(colleague, "Remember the herons");
  const voles = await failToSummarise(api, "Remember the voles");
  const otters = await failToSummarise(api, "Remember the otters");
  await page.goto("/queues");
  await page.getByRole("combobox", { name: "Queue" }).selectOption("Summaries");
  await page.getByRole("combobox", { name: "State" }).selectOption("Dead");
  await page.reload();
  await expect(page.getByRole("combobox", { name: "State" })).toHaveValue("dead");
  for (const { row } of [otters, voles, herons]) await row.getByText("compact").click();

  await expect(otters.row.getByRole("blockquote")).toHaveText([/Attempt 1.*Your credit balance is too low/]);
  const conversation = otters.row.getByRole("link", { name: "Open the conversation" });
  await expect(conversation).toHaveAttribute("href", `/conversations/${otters.id}`);
  await expect(herons.row.locator("summary")).toContainText(name);
  await expect(herons.row.getByRole("link"), "an admin cannot open that conversation").toHaveText([name]);
  await expectUsable(page, "dead jobs");

  await pressTwice("finger", otters.row.getByRole("button", { name: "Retry" }), () => expect(otters.row).toBeHidden());
  await expect(voles.row).toBeFocused();
  await expect
    .poll(async () => (await api.events(otters.id)).at(-1))
    .toMatchObject({ type: "notice", level: "info", text: expect.stringContaining("were summarised") });

  const dialog = page.getByRole("dialog", { name: "Discard this job?" });
  await pressTwice("mouse", herons.row.getByRole("button", { name: "Discard" }), () => expect(dialog).toBeVisible());
  await expect(dialog).toContainText(new RegExp(`${name}.*cannot be retried afterwards\\. .*summar`));
  await signedIn.confirm("Discard");
  await expect(herons.row).toBeHidden();
  await expectFocusWithin(page.getByRole("region", { name: "Jobs" }));

  await page.getByRole("combobox", { name: "State" }).selectOption("Any state");
  await expect(otters.row.locator("summary")).toHaveText(/2 attempts.*RetriedDone$/);
  await expect(herons.row.locator("summary")).toHaveText(/Discarded$/);
  await expect(voles.row.locator("summary"), "it slid under the second tap").toHaveText(/1 attempt.*(now|ago)Dead$/);
});

test("failures are not shown as done, and a dead job leads to what came of it", async ({
  page,
  signedIn,
  api,
  model,
  repo,
  seedPlan,
}) => {
  const conversation = await seedPlan();
  const session = await api.session(conversation);
  const opened = async (kind: string, error: string) => {
    const row = jobsOn(page).filter({ hasText: kind }).filter({ hasText: repo.name }).filter({ hasText: error });
    await row.getByText(kind).click();
    return row;
  };
  const deadCount = page.getByRole("region", { name: "Queue forge" }).getByRole("definition").last();
  await page.goto("/queues");
  const deadBefore = Number(await deadCount.textContent());

  await repo.fail("POST", "issues", 502, "Bad Gateway");
  await repo.fail("POST", "issues", 422, "Validation Failed");
  const approval = { revision: 1, start: false };
  await body(api.http.POST("/api/v1/sessions/{id}/approve", { ...byId(session.id), body: approval }));
  const filing = await opened("file_issue", "Validation Failed");
  await expect(filing.locator("summary")).toHaveText(/2 attempts.*Dead$/);
  await expect(filing.getByRole("blockquote")).toHaveText([/Attempt 1.*502/, /Attempt 2.*Validation Failed/]);
  await expect(filing).toContainText("Only a person approves a plan");
  await expect(filing.getByRole("button")).toHaveText(["Discard"]);
  await expect(deadCount).toHaveText(String(deadBefore + 1));

  await model.script("runner", [NO_CREDIT, ...IMPLEMENTATION]);
  const task = await api.approve(conversation, "failed");
  const run = await opened("execute_run", NO_CREDIT.error);
  await expect(run.locator("summary")).toHaveText(/Failed$/);
  await expect(run.getByRole("link", { name: PLAN.title })).toHaveAttribute("href", `/tasks/${task.id}`);

  await repo.fail("POST", "pulls", 403, "Resource not accessible");
  await body(api.http.POST("/api/v1/tasks/{id}/retry", { ...byId(task.id), body: {} }));
  const delivery = await opened("deliver_run", "Resource not accessible");
  await page.setViewportSize({ width: 390, height: 844 });
  await delivery.getByRole("button", { name: "Retry" }).click();
  await expect(delivery.locator("summary")).toHaveText(/1 attempt.*Retried$/);
  await expectFocusWithin(delivery);
  await delivery.getByRole("link", { name: "See the new attempt" }).click();
  await expect(page.getByRole("dialog").locator("summary")).toHaveText(/_run.*Done$/);
  await expectUsable(page, "the new attempt");
  await signedIn.button("Close").click();

  await expect(filing.locator("summary")).toHaveText(/Solved$/);
  await expect(deadCount).toHaveText(String(deadBefore));
});

test("a killed worker is shown as lost, and an unserved queue is warned of", async ({ page, context }) => {
  const { admin, url } = deployment;
  await signIn(context, deployment, admin.token);
  await page.goto(`${url}/queues`);
  const workers = page.getByRole("region", { name: "Workers" }).getByRole("listitem");
  const lost = workers.filter({ hasText: "Lost" });

  await expect(lost).toContainText("repos");
  await expect(page.getByRole("alert")).toContainText("No worker is running");
  await expect(page.getByRole("alert")).toBeInViewport();
  await expect(page.getByRole("img", { name: /^Depth, highest:.* summaries 1$/ })).toBeVisible();
  await expect(page.getByRole("img", { name: /^Oldest wait, highest:.* summaries [1-9]/ })).toBeVisible();
  const samples = async () => (await body(admin.http.GET("/api/v1/admin/queues/history"))).items;
  await expect.poll(samples).toContainEqual(expect.objectContaining({ queue: "summaries", depth: 1 }));

  const second = await deployment.worker("repos", "forge");
  await expect(page.getByRole("alert")).toContainText("planloop worker --queues runs,summaries");
  await expect(workers).toHaveCount(2);
  expect(new Set(await workers.locator("b").allTextContents()).size, "each has its own name").toBe(2);
  await expectUsable(page, "a lost worker");

  await second.stop();
  await expect(workers, "one that shuts down is not lost").toHaveCount(1);
  await lost.getByRole("button", { name: "Dismiss" }).click();
  await expect(workers).toHaveCount(0);
});

test("a forge that hangs and a Redis that is down are named, and no worker is blamed", async ({
  page,
  context,
  repo,
}) => {
  await deployment.worker("repos", "forge", "runs", "summaries");
  const queues = async () => (await body(deployment.admin.http.GET("/api/v1/admin/queues"))).items;
  await expect.poll(queues).not.toContainEqual(expect.objectContaining({ workers: 0 }));
  await signIn(context, deployment, deployment.admin.token);
  await deployment.redis?.stop();
  await page.goto(`${deployment.url}/queues`);
  await expect(page.getByRole("alert")).toHaveText(/^Redis is not answering/);

  await repo.hangIdentity();
  try {
    await page.getByRole("link", { name: "Set-up" }).click();
    await page.getByRole("button", { name: "Run the checks" }).click();
    const failed = page.getByRole("listitem").filter({ has: page.getByRole("img", { name: "Fails" }) });
    await expect(failed).toHaveText([/^Redis.*not answering/, /^Forge.*did not answer/], { timeout: 40_000 });
  } finally {
    await repo.recover();
  }
});
