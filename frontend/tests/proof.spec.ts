import type { Page } from "@playwright/test";
import { body, byId } from "../src/api/client";
import type { Api } from "./harness/api";
import { expect, test } from "./harness/fixtures";
import { hurryPolls } from "./harness/polls";
import { call, IMPLEMENTATION, PLAN } from "./harness/sample";

test.beforeEach(({ context }) => hurryPolls(context));

test.use({ role: "admin" });

// The server is shared, so a test that fails must leave no queue paused.
test.afterEach(({ api }) => api.setQueue("runs", "resume"));

function partsOf(page: Page) {
  return {
    status: page.getByRole("region", { name: "Status" }),
    proof: page.getByRole("region", { name: "Proof" }),
    conformance: page.getByRole("region", { name: "Conformance" }),
  };
}

async function changeVerify(api: Api, task: string, ...commands: string[]) {
  await body(api.http.PUT("/api/v1/tasks/{id}/verify", { ...byId(task), body: { commands } }));
}

test("a proof contradicts the run, and is run again from the chat and from the task", async ({
  page,
  signedIn: chat,
  api,
  model,
  repo,
  seedPlan,
}) => {
  await repo.push("main", { ".gitignore": "by-hand\n" });
  await model.script("runner", [call("Bash", { command: "touch by-hand" }), ...IMPLEMENTATION]);
  const id = await seedPlan(repo, { ...PLAN, verify: ["echo fine", "ls by-hand"] });
  const task = await api.approve(id, "under_review");
  const { status, proof, conformance } = partsOf(page);

  await page.goto(`/tasks/${task.id}`);
  await expect(proof).toContainText("Proof fails on the base too");
  await expect(proof.getByRole("listitem")).toHaveText([
    /^echo fineExit status 0$/,
    /^ls by-handExit status 2 · on the base: 2.*No such file/s,
  ]);
  await expect(conformance.getByRole("img", { name: "Passed" })).toHaveCount(2);

  await repo.push("main", { ".planloop.toml": 'setup = "echo no such package; exit 7"\n' });
  await chat.open(id);
  await expect(chat.tasks).toContainText("Proof fails on the base too");
  await chat.say("Try it again", call("offer_task_action", { task_id: task.id, action: "prove" }), { text: "Here." });
  await chat.thread.getByRole("button", { name: "Prove again" }).click();
  await expect(chat.tasks).toContainText("the set-up fails in a fresh sandbox");
  await chat.tasks.getByRole("link", { name: PLAN.title }).click();
  await expect(proof.getByRole("listitem")).toHaveText([/^The set-up failed.*Exit status 7.*no such package/s]);

  await repo.push("main", { ".planloop.toml": "set_up = 1\n" });
  await chat.button("Prove again").click();
  await expect(status).toContainText("Proof could not be run");
  await expect(proof).toContainText(".planloop.toml is not valid at line 1");
});

test("a proof is followed as it passes, waits, runs and fails", async ({ page, signedIn, api, model, seedPlan }) => {
  await model.script("runner", IMPLEMENTATION);
  const task = await api.approve(await seedPlan(), "under_review");
  const { status, proof } = partsOf(page);
  await page.goto("/tasks");
  await expect(page.getByRole("list", { name: "Tasks" })).toContainText("Proof passed");

  await api.setQueue("runs", "pause");
  await changeVerify(api, task.id, "echo $((6*7)) so far; sleep 80");
  await page.goto(`/tasks/${task.id}?tab=log`);
  const log = page.getByRole("log", { name: "Run log" });
  await expect(status).toContainText("Proof pending");
  await expect(status).toContainText("paused the runs queue");
  await expect(signedIn.button("Prove again")).toBeHidden();
  await expect(log.getByRole("heading")).toHaveText(["Run 1", "Proof"]);
  await api.setQueue("runs", "resume");
  await expect(log).toContainText("42 so far");
  await expect(status).toContainText("Proof pending");

  await page.getByRole("tab", { name: "Overview" }).click();
  await model.script("runner", [call("ask_user", { question: "Must the store go?" })]);
  await changeVerify(api, task.id, "test ! -f app/sessions.py");
  await expect(proof).toContainText("Proof failed");
  await expect(proof).toContainText("Exit status 1 · on the base: 0");
  await expect(status).toContainText("Must the store go?");
});
