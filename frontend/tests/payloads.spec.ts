import { expect, test } from "./harness/fixtures";
import { call, IMPLEMENTATION, PLAN, UNFINISHED_FOLLOW_UP } from "./harness/sample";

test("no task reaches the browser with its plan's text", async ({ page, signedIn: chat, api, model, seedPlan }) => {
  const carriers = new Set<string>();
  const leaks = new Set<string>();
  const inspect = (url: string, text: string) => {
    const route = new URL(url).pathname.replace("/api/v1/", "").replace(/[0-9a-f-]{36}/, "{id}");
    if (text.includes('"issue_number"')) carriers.add(route);
    if (text.includes('"plan_text"')) leaks.add(route);
  };
  page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => inspect(socket.url(), String(payload))));
  await page.route("**/api/v1/**", async (route) => {
    const response = await route.fetch();
    inspect(response.url(), await response.text());
    await route.fulfill({ response });
  });
  await model.script("runner", [
    { status: 400, error: "Your credit balance is too low" },
    call("ask_user", { question: "Go ahead?", options: ["Yes"] }),
    ...IMPLEMENTATION,
    ...UNFINISHED_FOLLOW_UP,
  ]);
  const task = await api.approve(await seedPlan());
  expect(task.plan_text, "a client that does not opt out gets it").toContain(PLAN.summary);

  await chat.open(task.conversation_id);
  for (const name of ["Start", "Retry", "Yes"]) await chat.button(name).click();
  await expect(chat.tasks).toContainText("Under review");
  await chat.tasks.getByRole("link", { name: PLAN.title }).click();
  await page.getByRole("textbox", { name: "Follow-up" }).fill("Mention it in a changelog");
  await chat.button("Send follow-up").click();
  for (const name of ["Discard", "Cancel task"]) {
    await chat.button(name).click();
    await chat.confirm(name);
    await expect(page.getByRole("dialog")).toBeHidden();
  }
  await page.unrouteAll({ behavior: "wait" });

  const actions = ["start", "retry", "answer", "follow-up", "discard", "cancel"].map((name) => `tasks/{id}/${name}`);
  const reads = ["tasks", "tasks/{id}", "conversations/{id}/events", "conversations/{id}/ws"];
  expect([...carriers]).toEqual(expect.arrayContaining([...reads, ...actions]));
  expect([...leaks]).toEqual([]);
});
