import { expect, test } from "../harness/fixtures";
import { JWT_PLAN, propose } from "../harness/sample";
import { transcript } from "../harness/standins";

test("feedback reaches the model and makes a new revision", async ({ planned: chat, api, model, repo }) => {
  const feedback = "I'd prefer to use JWT instead of sessions";
  await chat.say(feedback, ...propose(JWT_PLAN));

  const sent = transcript(await model.lastRequest());
  expect(sent).toContain(feedback);
  expect(sent, "the model still has its first plan").toContain("Add a session store.");

  await expect(chat.plan(2)).toContainText("Add JWT signing and checking.");
  await expect(chat.plan(2)).toContainText("Waiting for you");
  await expect(chat.plan(1)).toContainText("Replaced by revision 2");

  const session = await api.session(chat.id);
  expect(session).toMatchObject({ status: "active", phase: "planning", revision: 2 });
  expect((await api.revision(session.id, 1)).text).not.toContain("JWT");
  expect((await api.revision(session.id, 2)).text).toContain("JWT");
  await repo.expectUntouched();
});
