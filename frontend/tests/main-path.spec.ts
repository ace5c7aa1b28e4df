import { only } from "./harness/api";
import { expect, test } from "./harness/fixtures";
import { hurryPolls } from "./harness/polls";
import { IMPLEMENTATION, NEW_LINE, OLD_LINE, PLAN, planning } from "./harness/sample";

test.beforeEach(({ context }) => hurryPolls(context));

test("a first message becomes a pull request with the planned change", async ({ page, chat, api, model, repo }) => {
  await chat.say(`Add user authentication to ${repo.link}`, ...planning(repo.link));
  await expect(chat.plan()).toContainText(PLAN.title);
  await repo.expectUntouched();

  await model.script("runner", IMPLEMENTATION);
  await chat.button("Approve and start").click();
  await expect(chat.tasks).toContainText("Under review");

  const [task, issue, pull] = [await api.task(), only(await repo.issues()), only(await repo.pulls())];
  expect(pull.pull).toMatchObject({ head: task.branch, base: "main" });
  expect(pull.body).toContain(`Closes #${issue.number}`);
  await expect(chat.tasks.getByRole("link", { name: `Pull request #${pull.number}` })).toHaveAttribute(
    "href",
    task.pr_url ?? "",
  );

  await chat.tasks.getByRole("link", { name: PLAN.title }).click();
  await page.getByRole("tab", { name: "Changes" }).click();
  await expect(page.locator(".diff-code-delete")).toHaveText([OLD_LINE]);
  await expect(page.locator(".diff-code-insert")).toHaveText([NEW_LINE, "SESSIONS: dict[str, str] = {}"]);

  await repo.act("close", { number: pull.number, merge: true });
  await expect(page.getByRole("region", { name: "Status" })).toContainText("Merged");
});
