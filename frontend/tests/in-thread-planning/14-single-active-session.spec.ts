import { expect, test } from "../harness/fixtures";
import { startPlanning } from "../harness/sample";

test("a second session is refused, unless it replaces the first", async ({
  planned: chat,
  api,
  model,
  repo,
  newRepo,
}) => {
  const other = await newRepo();

  await chat.say(`Also add logging to ${other.link}`, startPlanning(other.link), {
    text: "Shall I drop the first plan?",
  });

  expect(await model.resultOf("start_planning")).toMatchObject({
    is_error: true,
    text: expect.stringContaining(repo.name),
  });
  expect(await api.sessions(chat.id)).toMatchObject([{ repo: repo.name, status: "active" }]);
  await expect(chat.session).toContainText(repo.name);

  await chat.say("Yes, drop it", startPlanning(other.link, { replace: true }), { text: "Switched." });

  expect(await api.sessions(chat.id)).toMatchObject([
    { repo: repo.name, status: "cancelled" },
    { repo: other.name, status: "active" },
  ]);
  await expect(chat.session).toContainText(other.name);
  await expect(chat.plan()).toContainText("Cancelled");
  await repo.expectUntouched();
});
