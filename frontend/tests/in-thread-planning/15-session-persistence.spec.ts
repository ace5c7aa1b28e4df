import { expect, test } from "../harness/fixtures";
import { call, OLD_LINE, PLAN } from "../harness/sample";
import { transcript } from "../harness/standins";

test("a refresh loses neither the session nor what the model knows", async ({
  page,
  planned: chat,
  api,
  model,
  repo,
}) => {
  const before = await api.session(chat.id);

  await page.reload();

  await expect(chat.ownMessages).toHaveText([`Add user authentication to ${repo.link}`]);
  await expect(chat.session).toContainText(repo.name);
  await expect(chat.plan()).toContainText("Waiting for you");

  await chat.say("Which file does the second step change?", call("Grep", { pattern: "def current_user" }), {
    text: "The one that defines it.",
  });

  const sent = transcript(await model.lastRequest());
  expect(sent).toContain(`Add user authentication to ${repo.link}`);
  expect(sent).toContain(OLD_LINE);
  expect(sent).toContain(PLAN.summary);
  expect((await model.resultOf("Grep")).text).toContain("app/auth.py");
  expect(await api.session(chat.id)).toEqual(before);
});
