import type { Page } from "@playwright/test";
import type { Plan } from "../../src/api/types";
import { expect, test } from "../harness/fixtures";
import { PLAN, propose } from "../harness/sample";
import { expectUsable } from "../harness/usable";

const step = (description: string) => ({ description });

function editorOf(page: Page) {
  const editor = page.getByRole("dialog", { name: /^Edit revision/ });
  return {
    editor,
    field: (name: string) => editor.getByRole("textbox", { name, exact: true }),
    press: (name: string) => editor.getByRole("button", { name, exact: true }).click(),
  };
}

test("an edit outlasts every way out but Discard, and Back closes only what covers the page", async ({
  page,
  planned: chat,
}) => {
  const { editor, field, press } = editorOf(page);
  const conversation = page.url();
  await page.getByRole("link", { name: "Inbox" }).click();
  await page.goto(conversation);
  const waysOut = {
    Escape: () => page.keyboard.press("Escape"),
    X: () => press("Close"),
    Back: () => page.goBack(),
    reload: () => page.reload(),
  };
  await chat.button("Edit").click();
  for (const [way, leave] of Object.entries(waysOut)) {
    await field("Title").fill(`Left by ${way}`);
    await leave();
    await expect(editor).toBeHidden();
    await chat.button("Resume edit").click();
    await expect(field("Title")).toHaveValue(`Left by ${way}`);
  }

  await test.step("a blank step is named at its field", async () => {
    await field("Description of step 2").fill("  ");
    await press("Save as revision 2");
    await expect(field("Description of step 2")).toBeFocused();
    await expect(field("Description of step 2")).toHaveAccessibleDescription("Step 2 needs a description.");
  });

  await test.step("the focus goes with a step that is added or moved", async () => {
    await press("Add a step");
    await expect(field("Description of step 3")).toBeFocused();
    await press("Move up: step 3");
    await expect(chat.button("Move up: step 2")).toBeFocused();
    await press("Close");
    await expect(chat.button("Resume edit")).toBeFocused();
  });

  await chat.button("Approve").click();
  await expect(page.getByRole("dialog")).toContainText("You have an edit that is not saved.");
  await chat.confirm("Not yet");
  await chat.button("Discard edit").click();
  await chat.confirm("Discard");
  await expect(chat.plan()).toBeFocused();
  await chat.button("Edit").click();
  await expect(field("Title")).toHaveValue(PLAN.title);

  await field("Title").fill("Soon gone");
  const question = page.getByRole("dialog", { name: "Discard your edit?" });
  await chat.button("Discard").click();
  await expect(question).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(question).toBeHidden();
  await expect(field("Title")).toHaveValue("Soon gone");
  await chat.button("Discard").press("Enter");
  await question.getByRole("button", { name: "Discard" }).press("Enter");
  await expect(page.getByRole("dialog")).toHaveCount(0);
  await expect(chat.button("Resume edit")).toHaveCount(0);
  await chat.button("Edit").click();
  await press("Close");

  await chat.button("app/auth.py:5").click();
  await expect(page.getByRole("dialog")).toContainText("Who is calling.");
  await page.goBack();
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(chat.button("app/auth.py:5")).toBeFocused();
  await page.goBack();
  await expect(page, "no closed view has left an entry behind").toHaveURL(/\/inbox$/);
});

test("an edit is carried onto each new revision, and its writer settles what clashes", async ({
  page,
  signedIn: chat,
  seedPlan,
  repo,
  api,
  model,
}) => {
  const [store, cookie, login, logout, readme, config] = [
    "Add a store that keeps sessions in memory.",
    "Read the cookie of each request.",
    "Serve a login form.",
    "Let people sign out again.",
    "Explain all this in the README.",
    "Put its lifetime among the settings.",
  ];
  const first: Plan = { ...PLAN, steps: [store, cookie, login, logout, readme].map(step) };
  await chat.open(await seedPlan(repo, first));
  const revise = async (plan: Plan) => {
    await model.script("chat", propose(plan));
    await api.say(chat.id, "Think again");
  };
  const { editor, field, press } = editorOf(page);
  const clash = (subject: string) => editor.getByRole("group", { name: `Clash in ${subject}`, exact: true });

  await chat.button("Edit").click();
  await field("Title").fill("My title");
  await press("Add a risk");
  await page.keyboard.type("My risk");
  await field("Description of step 4").fill(`${logout} Everywhere.`);
  await press("Remove step 3");
  await field("Description of step 1").fill(`${store} Mine.`);
  await field("Description of step 2").fill("Read the");
  const second: Plan = {
    ...first,
    summary: "Their summary",
    risks: [...PLAN.risks, "Their risk"],
    steps: [config, `${store} Theirs.`, cookie, `${login} Theirs.`, readme].map(step),
  };
  await revise(second);

  await expect(editor.getByRole("status")).toContainText("Revision 2 came meanwhile");
  await page.keyboard.type(" header.");
  await expect(field("Description of step 3"), "typing goes on in its step").toHaveValue("Read the header.");
  await expect(clash("the description of step 2")).toContainText(`${store} Theirs.`);
  await expect(editor.getByRole("group", { name: /^Clash/ })).toHaveCount(3);
  await press("Save as revision 3");
  await expect(clash("the description of step 2")).toBeFocused();
  await expectUsable(page, "clashes");
  await press("Keep mine: the description of step 2");
  await editor
    .getByRole("group")
    .filter({ hasText: /^You removed/ })
    .getByRole("button", { name: "Remove it" })
    .click();

  await page.reload();
  await revise({ ...second, title: "Their title", verify: ["true"] });
  await chat.plan(3).getByRole("button", { name: "Resume edit" }).click();
  await press("Use this: the title");
  await expect(clash("step 4"), "an open choice stays open").toContainText("You changed this step");
  await press("Keep it: step 4");
  await press("Save as revision 4");

  await expect(chat.plan(4)).toContainText("edited by you");
  await expect(chat.button("Resume edit")).toBeHidden();
  expect((await api.revision((await api.session(chat.id)).id, 4)).plan).toMatchObject({
    title: "Their title",
    summary: "Their summary",
    steps: [config, `${store} Mine.`, "Read the header.", `${logout} Everywhere.`, readme].map(step),
    risks: [...PLAN.risks, "My risk", "Their risk"],
    verify: ["true"],
  });
});

test("a page that is behind catches up when it saves, and two orders of the steps clash", async ({
  page,
  signedIn: chat,
  seedPlan,
  repo,
  api,
  model,
}) => {
  const [a, b, c] = [step("Add a store."), step("Read the cookie."), step("Write it all down.")];
  const id = await seedPlan(repo, { ...PLAN, steps: [a, b, c] });
  await page.routeWebSocket(/\/ws\?/, () => undefined);
  await page.goto(`/conversations/${id}`);
  const { editor, field, press } = editorOf(page);
  await chat.button("Edit").click();
  await field("Title").fill("My title");
  await press("Move down: step 1");
  await model.script("chat", propose({ ...PLAN, steps: [a, c, b] }));
  await api.say(id, "Write first");

  await editor.getByRole("button", { name: /^Save/ }).click();
  await press("Use this: the order of the steps");
  await expect(editor.getByRole("alert")).toBeHidden();
  await press("Save as revision 3");

  await expect(editor).toBeHidden();
  const { plan } = await api.revision((await api.session(id)).id, 3);
  expect(plan).toMatchObject({ title: "My title", steps: [a, c, b] });
});

test("two windows share one edit, and it is not called unsaved once it is in the plan", async ({
  page,
  context,
  planned: chat,
}) => {
  const other = await context.newPage();
  await other.goto(page.url());
  const [here, there] = [editorOf(page), editorOf(other)];
  for (const window of [page, other]) await window.getByRole("button", { name: "Edit", exact: true }).click();
  await there.field("Summary").fill("Typed there");
  await expect(here.field("Summary")).toHaveValue("Typed there");
  await here.field("Title").fill("Typed here");
  await expect(there.field("Title")).toHaveValue("Typed here");
  await other.close();

  await page.route("**/revisions", (route) => route.fetch().then(() => route.abort()));
  await here.press("Save as revision 2");
  await expect(here.editor.getByRole("status")).toContainText("You have no changes beyond it.");
  await expect(here.editor.getByRole("alert")).toBeHidden();
  await here.press("Close");
  await expect(chat.plan(2)).toContainText(/Typed here.*Typed there/);
  await expect(chat.plan(2)).not.toContainText("unsaved");
});
