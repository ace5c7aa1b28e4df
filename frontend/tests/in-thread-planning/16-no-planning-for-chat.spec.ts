// Whether to plan is the model's choice, and here the model follows a script. So these tests hold planloop to its own
// part: it asks for a direct answer, leaves the model free to give one, and plans nothing by itself.

import { only } from "../harness/api";
import { expect, test } from "../harness/fixtures";
import { PLAN, startPlanning } from "../harness/sample";

const QUESTION = "What is the capital of France?";

test("a general question is answered without planning, until a change is asked for", async ({
  chat,
  api,
  model,
  repo,
}) => {
  await chat.say(QUESTION, { text: "Paris." });

  const sent = only(await model.requests());
  expect(sent.system).toContain("Plan only when the user wants a change to a repository");
  expect(sent.system).toContain("Answer general questions directly, with no tool.");
  expect(sent.body.tool_choice?.type ?? "auto", "no tool is forced on the model").toBe("auto");
  expect(sent.messages, "no note steers it").toEqual([
    { role: "user", text: QUESTION, images: [], calls: [], results: [] },
  ]);

  const aside = `Who chose the name of ${repo.link}, do you think?`;
  await chat.say(aside, { text: "Its author." });

  await expect(chat.thread.locator("[data-seq]")).toHaveText([QUESTION, "Paris.", aside, "Its author."]);
  await expect(chat.session).toBeHidden();
  expect(await api.sessions(chat.id), "a link alone starts nothing").toEqual([]);
  expect(await repo.requests()).toEqual([]);

  // The same three probes, which would prove nothing if they could not see a session.
  await chat.say("Now add user authentication to it", startPlanning(repo.link), { text: "Planning has started." });

  await expect(chat.session).toContainText(repo.name);
  expect(await api.sessions(chat.id)).toMatchObject([{ status: "active" }]);
  expect(await repo.requests()).not.toEqual([]);
});

test("planning tools called for a general question are refused, and reach no other conversation", async ({
  signedIn: chat,
  api,
  model,
  repo,
  seedPlan,
}) => {
  const elsewhere = await seedPlan();
  const before = await api.session(elsewhere);
  const calls = [
    { name: "Read", input: { file_path: "app/auth.py" } },
    { name: "Glob", input: { pattern: "**/*.py" } },
    { name: "Grep", input: { pattern: "current_user" } },
    { name: "propose_plan", input: PLAN },
    { name: "approve_plan", input: {} },
    { name: "cancel_planning", input: {} },
  ];
  await chat.open();

  await chat.say(QUESTION, { calls }, { text: "Paris." });

  for (const { name } of calls) {
    expect(await model.resultOf(name), name).toMatchObject({ is_error: true, text: expect.stringMatching(/session/) });
  }
  await expect(chat.replies).toHaveText(["Paris."]);
  await expect(chat.plan()).toBeHidden();
  expect(await api.sessions(chat.id)).toEqual([]);
  expect(await api.session(elsewhere)).toEqual(before);
  await repo.expectUntouched();
});
