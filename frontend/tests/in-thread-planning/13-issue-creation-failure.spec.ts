import { expect, test } from "../harness/fixtures";
import { PLAN } from "../harness/sample";

test("when the forge refuses the issue the plan stays unapproved, and approval can be repeated", async ({
  planned: chat,
  api,
  model,
  repo,
}) => {
  await repo.fail("POST", "issues", 422, "Validation Failed");

  await chat.approveInWords("The issue could not be filed.");

  await expect(chat.thread.getByRole("alert")).toContainText("Validation Failed");
  expect(await model.resultOf("approve_plan")).toMatchObject({
    is_error: true,
    text: expect.stringContaining("Validation Failed"),
  });
  expect(await api.session(chat.id)).toMatchObject({ status: "active", phase: "planning", task_id: null });
  expect(await api.tasks()).toEqual([]);
  expect(await repo.writes()).toMatchObject([{ method: "POST", status: 422 }]);

  await chat.button("Approve").click();

  await expect(chat.tasks).toContainText("Ready to implement");
  expect(await api.session(chat.id)).toMatchObject({ status: "approved", error: null });
  expect(await repo.issues()).toMatchObject([{ title: PLAN.title }]);
});
