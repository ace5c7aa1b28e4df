import { expect, test } from "../harness/fixtures";
import { startPlanning } from "../harness/sample";
import { Repo } from "../harness/standins";

test("a repository out of reach cancels its session with the reason", async ({ chat, api, model, repo, standins }) => {
  const hidden = new Repo(standins, "test/private");
  await chat.say(`Add auth to ${hidden.link}`, startPlanning(hidden.link), { text: "I could not fetch it." });

  const session = await api.session(chat.id);
  expect(session).toMatchObject({ status: "cancelled", repo: hidden.name, commit: null });
  expect(session.error).toMatch(/private|access/i);
  const reason = session.error ?? "";
  await expect(chat.thread.getByRole("alert")).toContainText(reason.replaceAll("`", ""));
  await expect(chat.session).toBeHidden();
  expect(await model.resultOf("start_planning")).toMatchObject({
    is_error: true,
    text: expect.stringContaining(reason),
  });
  expect(await hidden.writes()).toEqual([]);

  await chat.say(`Try ${repo.link}`, startPlanning(repo.link), { text: "Planning has started." });

  await expect(chat.session).toContainText(repo.name);
  expect(await api.sessions(chat.id)).toMatchObject([{ status: "cancelled" }, { status: "active", repo: repo.name }]);
});
