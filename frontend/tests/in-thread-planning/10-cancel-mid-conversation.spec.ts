import { expect, test } from "../harness/fixtures";
import { call, JWT_PLAN, propose } from "../harness/sample";
import { transcript } from "../harness/standins";

test("cancelling after several exchanges leaves no session behind", async ({ planned: chat, api, model, repo }) => {
  await chat.say("Would JWT be simpler?", ...propose(JWT_PLAN));
  await chat.say("How long would a token last?", { text: "One hour." });

  await chat.say("Never mind, I changed my mind", call("cancel_planning"), { text: "Cancelled." });

  await expect(chat.session).toBeHidden();
  await expect(chat.plan(2)).toContainText("Cancelled");
  expect(await api.session(chat.id)).toMatchObject({ status: "cancelled", revision: 2 });

  await chat.say("Actually, let's do something else", call("Read", { file_path: "app/auth.py" }), {
    text: "What would you like to do?",
  });

  await expect(chat.replies.last()).toHaveText("What would you like to do?");
  expect(transcript(await model.lastRequest())).toContain("Actually, let's do something else");
  expect((await model.resultOf("Read")).is_error, "the repository is no longer open").toBe(true);
  expect(await api.sessions(chat.id)).toMatchObject([{ status: "cancelled" }]);
  expect(await api.tasks()).toEqual([]);
  await repo.expectUntouched();
});
