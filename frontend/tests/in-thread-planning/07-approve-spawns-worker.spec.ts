import { only } from "../harness/api";
import { expect, test } from "../harness/fixtures";
import { PLAN } from "../harness/sample";

test("approval makes a task that is ready to implement, and shows it", async ({ page, planned: chat, api, repo }) => {
  await expect(chat.tasks).toBeHidden();
  await chat.approveInWords();

  const [session, task, issue] = [await api.session(chat.id), await api.task(), only(await repo.issues())];
  expect(task).toMatchObject({
    conversation_id: chat.id,
    status: "ready_to_implement",
    skip_plan: true,
    plan_text: (await api.revision(session.id, 1)).text,
    issue_number: issue.number,
    issue_url: expect.stringContaining(`/${repo.name}/issues/${issue.number}`),
    pr_url: null,
  });
  expect(await api.runs(task.id), "nothing runs before Start").toEqual([]);

  const card = chat.tasks.getByRole("article", { name: PLAN.title });
  await expect(card).toContainText("Ready to implement");
  await expect(card.getByRole("link", { name: `Issue #${issue.number}` })).toBeVisible();
  await expect(card.getByRole("button", { name: "Start" })).toBeEnabled();

  await page.getByRole("link", { name: "Tasks" }).click();
  await expect(page.getByRole("list", { name: "Tasks" })).toContainText(PLAN.title);
});
