import { expect, test } from "../harness/fixtures";
import { startPlanning } from "../harness/sample";

test("a name that is no repository makes no session, and can be corrected", async ({ chat, api, model, repo }) => {
  await chat.say("Add auth to not-a-valid-url", startPlanning("not-a-valid-url"), {
    text: "That is not a repository.",
  });

  const refusal = await model.resultOf("start_planning");
  expect(refusal.is_error).toBe(true);
  expect(refusal.text).toContain("not-a-valid-url");
  expect(refusal.text, "it says what would work").toContain("owner/name");
  await expect(chat.tool("start_planning")).toContainText("owner/name");
  expect(await api.sessions(chat.id)).toEqual([]);

  await chat.say(`Sorry, I meant ${repo.link}`, startPlanning(repo.link), { text: "Planning has started." });

  await expect(chat.session).toContainText(repo.name);
  expect(await api.session(chat.id)).toMatchObject({ status: "active", repo: repo.name });
});
