import { expect, test } from "../harness/fixtures";
import { call, startPlanning } from "../harness/sample";

test("cancelling files nothing, and planning can start afresh", async ({ planned: chat, api, model, repo }) => {
  await chat.say("Actually, let's cancel this", call("cancel_planning"), { text: "Planning is cancelled." });

  await expect(chat.tool("cancel_planning")).toBeVisible();
  await expect(chat.thread).toContainText(`Planning on ${repo.name} was cancelled`);
  await expect(chat.plan()).toContainText("Cancelled");
  await expect(chat.button("Approve")).toBeHidden();
  expect((await model.resultOf("cancel_planning")).is_error).toBe(false);
  expect(await api.session(chat.id)).toMatchObject({ status: "cancelled", phase: null, task_id: null });
  expect(await api.tasks()).toEqual([]);
  await repo.expectUntouched();

  await chat.say(`Let's plan on ${repo.link} after all`, startPlanning(repo.link), { text: "Starting again." });

  expect(await api.sessions(chat.id)).toMatchObject([{ status: "cancelled" }, { status: "active", revision: null }]);
  await expect(chat.session).toContainText(repo.name);
});
