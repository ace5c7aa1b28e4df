import { expect, test } from "../harness/fixtures";
import { startPlanning } from "../harness/sample";

test("the model is told the user's recent repositories, and one can be picked without its URL", async ({
  page,
  signedIn: chat,
  api,
  model,
  repo,
  newRepo,
  newUser,
  seedPlan,
}) => {
  const [other, foreign] = [await newRepo(), await newRepo()];
  const stranger = await newUser();
  await model.script("chat", [startPlanning(foreign.link), { text: "Planning has started." }]);
  await stranger.say(await stranger.newConversation(), `Add logging to ${foreign.link}`);
  await seedPlan(repo);
  await seedPlan(other);
  await chat.open();

  await chat.say("Add logging to the backend", { text: `Is this for ${other.name} or ${repo.name}?` });

  const { system } = await model.lastRequest();
  expect(system).toContain(repo.name);
  expect(system).toContain(other.name);
  expect(system, "another user's repository is left out").not.toContain(foreign.name);
  await expect(chat.replies).toContainText([other.name]);
  expect(await api.sessions(chat.id)).toEqual([]);

  const recent = page.getByRole("group", { name: "Recent repositories" }).getByRole("button");
  await expect(recent).toHaveText([other.name, repo.name]);
  await model.script("chat", [startPlanning(repo.name), { text: "Planning has started." }]);
  await recent.last().click();
  await page.keyboard.press("Enter");

  await expect(chat.replies.last()).toHaveText("Planning has started.");
  await expect(chat.ownMessages.last()).toHaveText(repo.name);
  expect(await api.session(chat.id)).toMatchObject({ status: "active", phase: "planning", repo: repo.name });
});
