import { only } from "../harness/api";
import { expect, test } from "../harness/fixtures";
import { OLD_LINE, PLAN } from "../harness/sample";
import { transcript } from "../harness/standins";

test("approval in words files one issue that holds the stored plan", async ({ planned: chat, api, model, repo }) => {
  await chat.approveInWords();

  await expect(chat.tool("approve_plan")).toBeVisible();
  await expect(chat.plan()).toContainText("Approved");
  const [session, task, issue] = [await api.session(chat.id), await api.task(), only(await repo.issues())];
  expect(session).toMatchObject({ status: "approved", task_id: task.id });
  expect(task).toMatchObject({ skip_plan: true, issue_number: issue.number });
  expect(issue.title).toBe(PLAN.title);
  for (const text of [PLAN.summary, ...PLAN.steps.map((step) => step.description), OLD_LINE]) {
    expect(issue.body).toContain(text);
  }
  expect(
    (await repo.writes()).filter(({ method, path }) => method === "POST" && path.endsWith("/issues")),
  ).toHaveLength(1);

  await expect(chat.thread.getByRole("link", { name: `Issue #${issue.number}` })).toHaveAttribute(
    "href",
    task.issue_url,
  );
  expect((await model.resultOf("approve_plan")).text).toContain(task.issue_url);
  const judged = transcript(only(await model.requests("judge")));
  expect(judged).toContain("Looks good, let's do it");
  expect(judged, "the consent check sees nothing of the repository").not.toContain(OLD_LINE);
});
