import { expect, test } from "../harness/fixtures";
import { startPlanning } from "../harness/sample";
import { transcript } from "../harness/standins";

test("without a repository the model asks for one, and planning starts once it is given", async ({
  chat,
  api,
  model,
  repo,
}) => {
  await chat.say("Add user authentication", { text: "Which GitHub repository is this for?" });

  await expect(chat.replies).toHaveText(["Which GitHub repository is this for?"]);
  expect((await model.lastRequest()).system).toMatch(/named none, ask for its URL/);
  expect(await api.sessions(chat.id)).toEqual([]);
  await expect(chat.session).toBeHidden();

  await chat.say(repo.link, startPlanning(repo.link), { text: "Planning has started." });

  await expect(chat.session).toContainText(repo.name);
  expect(await api.session(chat.id)).toMatchObject({
    status: "active",
    repo: repo.name,
    description: "Add user authentication",
  });
  expect(transcript(await model.lastRequest())).toContain("Which GitHub repository is this for?");
  expect(await model.heard()).toEqual(["Add user authentication", repo.link]);
});
