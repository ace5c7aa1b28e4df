import { expect, test } from "../harness/fixtures";
import { FILES, startPlanning } from "../harness/sample";
import { transcript } from "../harness/standins";

test("a request that names a repository starts a planning session", async ({ chat, api, model, repo }) => {
  const request = `Add user authentication to ${repo.link}`;
  await chat.say(request, startPlanning(repo.link), { text: "I have started planning." });

  await expect(chat.tool("start_planning")).toContainText(repo.link);
  await expect(chat.thread).toContainText(`Planning started on ${repo.name}`);
  await expect(chat.replies).toHaveText(["I have started planning."]);

  const session = await api.session(chat.id);
  expect(session).toMatchObject({ status: "active", phase: "planning", repo: repo.name, base_branch: "main" });
  expect(session.commit).toMatch(/^[0-9a-f]{40}$/);
  await expect(chat.session).toContainText(`${repo.name} · main at ${session.commit?.slice(0, 7) ?? ""}`);

  const sent = await model.lastRequest();
  expect(sent.tools).toContain("start_planning");
  expect(transcript(sent)).toContain(request);
  const outline = await model.resultOf("start_planning");
  expect(outline.is_error).toBe(false);
  expect(outline.text).toContain("auth.py");
  expect(outline.text).toContain(FILES["AGENTS.md"].trim());
  await repo.expectUntouched();
});
