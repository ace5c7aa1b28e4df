import { only } from "../harness/api";
import { expect, test } from "../harness/fixtures";
import { IMPLEMENTATION, PLAN, planning } from "../harness/sample";
import { transcript } from "../harness/standins";

test("an approved plan is implemented without planning again", async ({ chat, api, model, repo }) => {
  await chat.say(`Add user authentication to ${repo.link}`, ...planning(repo.link));
  await chat.approveInWords();
  const [ready, issue] = [await api.task(), only(await repo.issues())];
  expect(ready).toMatchObject({ status: "ready_to_implement", skip_plan: true, issue_number: issue.number });

  await model.script("runner", IMPLEMENTATION);
  await chat.tasks.getByRole("button", { name: "Start" }).click();
  await expect(chat.tasks).toContainText("Under review");

  const sent = await model.lastRequest("runner");
  expect(sent.system + transcript(sent)).toContain(ready.plan_text.trim());
  for (const { description } of PLAN.steps) expect(ready.plan_text).toContain(description);
  expect(sent.tools).toEqual(expect.arrayContaining(["Write", "Edit", "Bash"]));
  expect(sent.tools).not.toContain("propose_plan");
  expect(sent.tools).not.toContain("start_planning");
  expect((await model.resultOf("Edit", "runner")).is_error).toBe(false);

  const pull = only(await repo.pulls());
  expect(pull).toMatchObject({ title: PLAN.title, pull: { head: ready.branch, base: "main" } });
  expect(pull.body).toContain(`Closes #${issue.number}`);
  expect(await api.task()).toMatchObject({ pr_number: pull.number, steps_completed: 2, steps_total: 2 });
  expect(await api.session(chat.id)).toMatchObject({ status: "approved", revision: 1 });
});
