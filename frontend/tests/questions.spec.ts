import type { Page } from "@playwright/test";
import { byId } from "../src/api/client";
import { expect, test } from "./harness/fixtures";
import { hurryPolls } from "./harness/polls";
import { call, IMPLEMENTATION } from "./harness/sample";
import { transcript } from "./harness/standins";

test.beforeEach(({ context }) => hurryPolls(context));

const FIRST = "How long should a session last?";
const SECOND = "Should old sessions be deleted?";
const TWO_QUESTIONS = [
  call("ask_user", { question: FIRST, options: ["An hour", "A day"] }),
  call("ask_user", { question: SECOND, options: ["Yes", "No"] }),
];

function partsOf(page: Page) {
  return {
    question: page.getByRole("group", { name: "Question" }),
    field: page.getByRole("textbox", { name: "Your answer" }),
    unsent: page.getByRole("group", { name: "Unsent answer" }),
  };
}

/** Opens a task's page that learns nothing new of the task until it has sent an answer. */
async function openLagging(page: Page, id: string) {
  let frozen: string | undefined;
  let answered = false;
  page.on("request", (request) => (answered ||= request.url().includes("/answer")));
  await page.route(`**/api/v1/tasks/${id}?*`, async (route) => {
    if (answered) return route.continue();
    frozen ??= await (await route.fetch()).text();
    return route.fulfill({ contentType: "application/json", body: frozen });
  });
  await page.goto(`/tasks/${id}`);
}

test("an answer from a tab that shows an earlier question is refused, and its text is kept", async ({
  page,
  context,
  signedIn,
  api,
  model,
  seedPlan,
}) => {
  await model.script("runner", [...TWO_QUESTIONS, ...IMPLEMENTATION]);
  const task = await api.approve(await seedPlan(), "waiting_input");
  await page.goto(`/tasks/${task.id}`);
  await expect(partsOf(page).question).toContainText(FIRST);
  const tab = await context.newPage();
  const { question, field, unsent } = partsOf(tab);
  await openLagging(tab, task.id);
  await field.fill("Thirty days");
  await signedIn.button("An hour").click();
  await expect(partsOf(page).question).toContainText(SECOND);

  const [response] = await Promise.all([tab.waitForResponse("**/answer?*"), field.press("Enter")]);

  expect(response.request().postDataJSON()).toEqual({ text: "Thirty days", question_id: task.question?.id });
  expect(await response.json()).toMatchObject({ status: 409, code: "stale_question" });
  await expect(tab.getByRole("alert")).toContainText("no longer open");
  await expect(question).toContainText(SECOND);
  await expect(field).toHaveValue("");
  await expect(unsent).toContainText("Thirty days");
  expect(await api.task()).toMatchObject({ status: "waiting_input", question: { text: SECOND } });

  await tab.reload();
  await unsent.getByRole("button", { name: "Use for this question" }).click();
  await expect(field).toHaveValue("Thirty days");
  await field.press("Enter");
  await expect(tab.getByRole("region", { name: "Status" })).toContainText("Under review");
  await expect(unsent).toBeHidden();
  expect(transcript(await model.lastRequest("runner"))).toMatch(/old sessions be deleted[^]*Thirty days/);
});

test("an answer that comes when no question is open says so, and its text is kept", async ({
  page,
  signedIn,
  api,
  model,
  seedPlan,
}) => {
  await model.script("runner", TWO_QUESTIONS.slice(0, 1));
  const task = await api.approve(await seedPlan(), "waiting_input");
  const { field, unsent } = partsOf(page);
  await openLagging(page, task.id);
  await field.fill("Thirty days");
  await api.http.POST("/api/v1/tasks/{id}/cancel", byId(task.id));

  await field.press("Enter");

  await expect(page.getByRole("alert")).toContainText("Your answer was not taken");
  await expect(unsent.getByRole("button")).toHaveText(["Delete"]);
  await expect(unsent).toContainText("Thirty days");
  await signedIn.button("Delete").click();
  await expect(unsent).toBeHidden();
});

test("neither a draft nor an offered answer passes to the next question", async ({
  page,
  planned: chat,
  api,
  model,
}) => {
  await model.script("runner", [...TWO_QUESTIONS, ...IMPLEMENTATION]);
  const task = await api.approve(chat.id, "waiting_input");
  const offerAnswer = (text: string) =>
    chat.say(`Answer ${text}`, call("offer_task_action", { task_id: task.id, action: "answer", text }), {
      text: "Here you are.",
    });
  const { question, field, unsent } = partsOf(page);
  const offers = page.getByRole("region", { name: "Suggested action" });
  await offerAnswer("A day");
  await expect(offers.getByRole("button")).toBeEnabled();
  await field.fill("Half a thought");

  await api.http.POST("/api/v1/tasks/{id}/answer", { ...byId(task.id), body: { text: "An hour" } });

  await expect(question).toContainText(SECOND);
  await expect(field).toHaveValue("");
  await expect(field).not.toBeFocused();
  await expect(unsent).toContainText("Half a thought");
  await expect(offers).toContainText("This was for an earlier question.");
  await expect(offers.getByRole("button")).toBeDisabled();

  await offerAnswer("Yes");
  const second = (await api.task()).question;
  const [request] = await Promise.all([page.waitForRequest("**/answer?*"), offers.last().getByRole("button").click()]);
  expect(request.postDataJSON()).toEqual({ text: "Yes", question_id: second?.id });
  await expect(chat.tasks).toContainText("Under review");
});
