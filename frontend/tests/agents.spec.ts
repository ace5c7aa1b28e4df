import type { Locator, Page } from "@playwright/test";
import { expect, signIn, test } from "./harness/fixtures";
import { hurryPolls } from "./harness/polls";
import { call, IMPLEMENTATION, JWT_PLAN, PLAN, propose } from "./harness/sample";
import { expectUsable } from "./harness/usable";

const PHONE = { width: 390, height: 844 };

/** Two priced models, each with an agent, and an agent that cannot start. The model `default` has no price. */
function configFor(standins: string): string {
  const priced = (model: string, agent: string, price: string) => `
    [models.${model}]
    id = "anthropic/scripted-${model}"
    base_url = "${standins}"
    key_env = "ANTHROPIC_API_KEY"
    price = "${price}"

    [agents.${agent}]
    kind = "builtin"
    model = "${model}"
  `;
  return `
    ${priced("small", "thrifty", "10,50")}
    ${priced("large", "lavish", "100,500")}

    [agents.not_installed]
    kind = "acp"
    command = ["no-such-agent"]
    model = "small"
  `;
}

test.use({ role: "admin", config: [({ standins }, use) => use(configFor(standins)), { scope: "worker" }] });
test.beforeEach(({ context }) => hurryPolls(context));

const picker = (place: Locator) => place.getByRole("combobox", { name: "Agent" });

/** A row of a table of outcomes, by its columns' names. */
async function rowOf(page: Page, table: string, name: string) {
  const tallies = page.getByRole("table", { name: table });
  const row = tallies.getByRole("row").filter({ has: page.getByRole("rowheader", { name, exact: true }) });
  await expect(row).toBeVisible();
  const [, ...columns] = await tallies.getByRole("columnheader").allInnerTexts();
  const cells = await row.getByRole("cell").allInnerTexts();
  return Object.fromEntries(columns.map((column, index) => [column, cells[index]]));
}

test("an agent that is chosen at approval fails, and another takes the task to a merge", async ({
  page,
  planned: chat,
  api,
  model,
  repo,
}) => {
  await expect(picker(chat.plan())).toHaveValue("builtin");
  await picker(chat.plan()).selectOption({ label: "not_installed · ACP agent on anthropic/scripted-small" });
  await chat.say("Use JWT", ...propose({ ...JWT_PLAN, steps: PLAN.steps }));
  await expect(picker(chat.plan(2)), "the choice outlasts a revision").toHaveValue("not_installed");
  await chat.button("Approve and start").click();

  await expect(chat.tasks.getByRole("alert")).toContainText("no-such-agent");
  await expect(picker(chat.tasks)).toHaveValue("not_installed");
  await expect(chat.button("Retry")).toBeVisible();
  await expectUsable(page, "a failed task's card");
  await model.script("runner", IMPLEMENTATION);
  await picker(chat.tasks).selectOption("lavish");
  await chat.button("Retry with lavish").click();
  await expect(chat.tasks).toContainText("Under review");
  await expect(chat.tasks).toContainText("lavish");
  expect((await model.lastRequest("runner")).body.model).toBe("scripted-large");

  await repo.act("close", { number: (await api.task()).pr_number, merge: true });
  await page.getByRole("link", { name: "Tasks" }).click();
  await expect(page.getByRole("list", { name: "Tasks" })).toContainText(/lavish.*Merged/);
  await page.getByRole("link", { name: PLAN.title, exact: true }).click();
  await expect(page.getByRole("region", { name: "Implementer" }).getByRole("listitem")).toContainText([
    "not_installed · run 1",
    "lavish · run 2",
  ]);
  await expect(page.getByRole("region", { name: "Runs" }).getByRole("listitem")).toHaveText([
    /Failed.*By not_installed · ACP agent on anthropic\/scripted-small.*no-such-agent/s,
    /Pushed.*By lavish · Built-in on anthropic\/scripted-large/s,
  ]);

  await page.getByRole("link", { name: "Outcomes" }).click();
  await page.getByRole("combobox", { name: "Repository" }).selectOption(repo.name);
  await expect(page.getByRole("table", { name: "By agent" }).getByRole("rowheader")).toHaveCount(2);
  expect(await rowOf(page, "By agent", "not_installed")).toMatchObject({ Merged: "0", Failed: "0", Replaced: "1" });
  expect(await rowOf(page, "By agent", "lavish")).toMatchObject({ Merged: "1", "Merge rate": "100%" });
});

test("on a phone, the repository's agent is offered first, and one that is gone gives way to the default", async ({
  page,
  signedIn: chat,
  server,
  standins,
  api,
  model,
  repo,
  seedPlan,
}) => {
  await page.setViewportSize(PHONE);
  await repo.push("main", { ".planloop.toml": 'agent = "thrifty"\n' });
  await chat.open(await seedPlan());
  await expect(picker(chat.plan())).toHaveValue("thrifty");
  await expectUsable(page, "a plan");
  await chat.button("Approve").click();
  await expect(picker(chat.tasks)).toHaveValue("thrifty");

  const task = await api.task();
  await chat.say("Start it", call("offer_task_action", { task_id: task.id, action: "start" }), { text: "Here." });
  await picker(page.getByRole("region", { name: "Suggested action" })).selectOption("not_installed");
  await expect(chat.button("Start with not_installed")).toBeInViewport();
  await chat.button("Start the task").click();
  await expect(chat.tasks.getByRole("alert")).toContainText("no-such-agent");
  await page.goto(`/tasks/${task.id}`);
  await expect(picker(page.getByRole("main"))).toHaveValue("not_installed");
  await expectUsable(page, "a failed task");

  const restartWith = async (config: string) => {
    await server.stop();
    await server.configure(config).start();
  };
  try {
    await restartWith("");
    await page.reload();
    await model.script("runner", IMPLEMENTATION);
    await expect(chat.button("Retry with builtin")).toBeVisible();
    await expect(picker(page.getByRole("main")), "one agent is no choice").toHaveCount(0);
    await chat.button("Retry with builtin").click();
    await expect(page.getByRole("region", { name: "Status" })).toContainText("Under review");
    expect((await api.runs(task.id)).at(-1)?.implementer).toMatchObject({ agent: "builtin" });
  } finally {
    await restartWith(configFor(standins));
  }
});

test("the outcomes show which agent earns its cost", async ({
  page,
  signedIn,
  server,
  api,
  model,
  repo,
  newRepo,
  newUser,
  seedPlan,
}) => {
  await signedIn.open();
  await page.getByRole("link", { name: "Outcomes" }).click();
  await page.getByRole("checkbox", { name: "Only mine" }).check();
  await expect(page.getByRole("heading", { name: "No task matches" })).toBeVisible();
  const other = await newRepo();
  for (const [agent, on, merge] of [
    ["thrifty", repo, true],
    ["lavish", repo, true],
    ["builtin", other, false],
  ] as const) {
    await model.script("runner", IMPLEMENTATION);
    const task = await api.approve(await seedPlan(on), "under_review", agent);
    await on.act("close", { number: task.pr_number, merge });
  }
  const statuses = async () => (await api.tasks()).map(({ status }) => status);
  await expect.poll(statuses).toEqual(["cancelled", "completed", "completed"]);

  await page.reload();
  await expect(page.getByRole("main")).toContainText("Merge rate67%2 of 3 that ended");
  await expect(page.getByRole("main")).toContainText("No price was configured for anthropic/scripted.");
  await expect(page.getByRole("figure", { name: "Cost per merge" }).getByRole("listitem")).toHaveText([
    "builtinNo price",
    /^lavish\$[\d.]+ over 1 merge$/,
    /^thriftyLowest\$[\d.]+ over 1 merge$/,
  ]);
  await expect(page.getByRole("figure", { name: "How tasks ended" }).getByRole("img").first()).toHaveAccessibleName(
    "1 abandoned",
  );
  await expect(page.getByRole("img", { name: /^Tasks by week/ }).locator("canvas")).toBeVisible();
  await expectUsable(page, "outcomes");

  await page.setViewportSize(PHONE);
  await page.emulateMedia({ colorScheme: "dark" });
  await page.getByRole("radio", { name: "Repository" }).check();
  expect(await rowOf(page, "By repository", other.name)).toMatchObject({ Abandoned: "1", Cost: "No price" });
  await expectUsable(page, "outcomes on a phone");
  await page.getByRole("radio", { name: "Model" }).check();
  await page.getByRole("combobox", { name: "Repository" }).selectOption(repo.name);
  const models = page.getByRole("table", { name: "By model" }).getByRole("rowheader");
  await expect(models).toHaveText(["anthropic/scripted-large", "anthropic/scripted-small"]);
  await expect(page.getByRole("main")).not.toContainText("No price");
  await Promise.all([page.waitForRequest(/outcomes\?.*days=365/), page.getByLabel("365 days").check()]);

  await signIn(page.context(), server, (await newUser()).token);
  await page.reload();
  await expect(page.getByRole("heading", { name: "No task matches" })).toBeVisible();
  await page.getByRole("checkbox", { name: "Only mine" }).uncheck();
  await expect(models, "another admin sees everyone's").toHaveCount(2);
});

test("the set-up page checks each agent and further model under its own name", async ({ page, signedIn }) => {
  await page.goto("/setup");
  await signedIn.button("Run the checks").click();

  const items = (name: string) => page.getByRole("list", { name }).getByRole("listitem");
  await expect(items("Agents")).toHaveText([/^not_installed.*no-such-agent/s]);
  await expect(items("Agents").getByRole("img", { name: "Fails" })).toBeVisible();
  await expect(items("Further models").locator("b")).toHaveText(["large", "small"]);
  await expect(items("Further models").getByRole("img", { name: "Works" })).toHaveCount(2);
  await expect(items("Checks").filter({ hasText: "not_installed" })).toHaveCount(0);
  await expect(page.getByRole("status")).toContainText(/^1 of \d+ checks failed/);
});
