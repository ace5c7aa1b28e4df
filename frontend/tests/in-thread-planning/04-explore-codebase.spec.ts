import { expect, test } from "../harness/fixtures";
import { call, OLD_LINE, startPlanning } from "../harness/sample";

test("the model reads the real files, in this turn and the next", async ({ chat, api, model, repo }) => {
  const search = [
    { name: "Glob", input: { pattern: "**/*.py" } },
    { name: "Grep", input: { pattern: "current_user" } },
  ];
  await chat.say(
    `Add user authentication to ${repo.link}`,
    startPlanning(repo.link),
    { calls: search },
    { text: "`app/server.py` calls `current_user`." },
  );

  const listing = (await model.resultOf("Glob")).text;
  expect(listing).toContain("app/auth.py");
  expect(listing).toContain("app/server.py");
  expect(listing).not.toContain("README.md");
  expect((await model.resultOf("Grep")).text).toContain("from app.auth import current_user");
  await expect(chat.tool("Glob")).toContainText("**/*.py");
  await expect(chat.tool("Grep")).toContainText("current_user");
  await expect(chat.replies.getByRole("code").first()).toHaveText("app/server.py");

  await repo.push("main", { "app/auth.py": "# Rewritten after planning began.\n" });
  await chat.say("What's the current auth implementation?", call("Read", { file_path: "app/auth.py" }), {
    text: "It trusts the caller.",
  });

  expect((await model.resultOf("Read")).text, "the session stays on its commit").toContain(OLD_LINE);
  await expect(chat.tool("Read")).not.toContainText(OLD_LINE);
  await chat.tool("Read").getByText("app/auth.py").click();
  await expect(chat.tool("Read")).toContainText(OLD_LINE);
  expect(await api.session(chat.id)).toMatchObject({ status: "active", phase: "planning" });
  await repo.expectUntouched();
});
