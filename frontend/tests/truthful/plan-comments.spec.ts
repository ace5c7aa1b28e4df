import type { Plan } from "../../src/api/types";
import { expect, test } from "../harness/fixtures";
import { call, JWT_PLAN, OLD_LINE, PLAN, propose } from "../harness/sample";
import { expectUsable } from "../harness/usable";

test("a comment stays with its step through revisions, and outlasts the step and the plan", async ({
  page,
  planned: chat,
  api,
  model,
}) => {
  const [store, cookie] = PLAN.steps as [Plan["steps"][number], Plan["steps"][number]];
  const config = { description: "Put its lifetime among the settings." };
  const revise = async (steps: Plan["steps"]) => {
    await model.script("chat", propose({ ...PLAN, steps }));
    await api.say(chat.id, "Think again");
  };
  const box = (revision: number, on: string) =>
    chat.plan(revision).getByRole("textbox", { name: `Your comment on ${on}`, exact: true });

  await chat.button("Comment on step 1").click();
  await page.keyboard.type("In Redis");
  await chat.button("Comment on step 2").click();
  await page.keyboard.type("Use a ");
  await revise([config, store, { ...cookie, description: `${cookie.description} Refuse others.` }]);
  await expect(box(2, "step 3")).toBeFocused();
  await page.keyboard.type("header");
  await expect(box(2, "step 3")).toHaveValue("Use a header");
  await expect(box(2, "step 2")).toHaveValue("In Redis");

  await test.step("swapped steps have moved", async () => {
    await revise([config, { ...cookie, description: `${cookie.description} Refuse others.` }, store]);
    await expect(box(3, "step 2")).toHaveValue("Use a header");
    await expect(chat.plan(3)).toContainText("Moved");
    await expect(chat.plan(3)).not.toContainText(/New|removed/);
  });

  await test.step("a comment whose step is gone can still be sent", async () => {
    await revise([cookie, config]);
    await expect(box(4, "step 1")).toHaveValue("Use a header");
    await page.reload();
    await expect(chat.plan(4).getByRole("group", { name: /^Unsent comment/ })).toContainText(store.description);
    await chat.plan(3).getByRole("button", { name: PLAN.title }).click();
    await expectUsable(page, "comments");
    await model.script("chat", [{ text: "Noted." }]);
    await box(4, "step 3 of revision 3").press("Enter");
    await expect(chat.ownMessages.last()).toHaveText("On step 3 of revision 3In Redis");
    await expect(chat.replies.last()).toHaveText("Noted.");
  });

  await box(4, "step 1").press("Escape");
  await expect(chat.button("Comment on step 1")).toBeFocused();
  await expect(chat.plan(4).getByRole("listitem").first()).toContainText("Unsent comment");
  await chat.button("Approve").click();
  await expect(page.getByRole("dialog")).toContainText("You have a comment that is not sent.");
  await chat.confirm("Approve anyway");
  await expect(chat.plan(4).getByRole("group", { name: /^Unsent comment/ })).toContainText("Use a header");
  await expect(chat.plan(4)).toContainText("Approved");
  await expect.poll(() => chat.plan(4).evaluate((card) => card.contains(document.activeElement))).toBe(true);
});

test("a comment whose answer was lost is stored once, and again if it is reworded", async ({
  page,
  planned: chat,
  api,
  model,
}) => {
  await model.script("chat", [{ text: "Noted." }, { text: "Noted again." }]);
  const box = page.getByRole("textbox", { name: "Your comment on step 1" });
  const sendAndLoseAnswer = async () => {
    await page.route("**/comments", (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await box.press("Enter");
    await expect(chat.plan().getByRole("alert")).toContainText("cannot be reached");
  };
  await chat.button("Comment on step 1").click();
  await box.fill("In Redis");
  await sendAndLoseAnswer();
  await page.reload();
  await sendAndLoseAnswer();

  await box.fill("In Postgres");
  await box.press("Enter");

  await expect(box).toBeHidden();
  await api.idle(chat.id);
  const comments = (await api.userMessages(chat.id)).filter(({ about }) => about);
  expect(comments.map(({ text }) => text)).toEqual(["In Redis", "In Postgres"]);
});

test("Approve warns while the model works on something else, and not while it ends its proposal", async ({
  page,
  planned: chat,
  api,
  model,
  repo,
}) => {
  const expectWarning = async (button: string) => {
    await chat.button(button).click();
    await expect(page.getByRole("dialog")).toContainText("The model is still working");
    await chat.confirm("Not yet");
  };
  const proposeSlowly = (plan: Plan) => [call("propose_plan", plan), { text: "Here it is now.", hold: true as const }];
  await model.script("judge", [call("judge_consent", { approved: false })]);
  await chat.say("hm", call("approve_plan"), { text: "Use the button if you agree." });

  await model.script("chat", [{ ...call("propose_plan", JWT_PLAN), text: "Let me see.", hold: true }]);
  await chat.button("Comment on step 1").click();
  await page.keyboard.type("No state, please\n");
  await expect(chat.replies.last()).toContainText("Let");
  for (const button of ["Approve", "Approve and start", "Approve: revision 1"]) await expectWarning(button);

  await test.step("a message waits behind the turn that proposed the plan", async () => {
    await chat.send("And keep the old title", { text: "Done for now.", hold: true }, ...proposeSlowly(PLAN));
    await expect(chat.thread.locator("[data-type=user_message]").last()).toContainText("old title");
    await model.release();
    await expect(chat.thread).toContainText("Done");
    await expectWarning("Approve");
    await repo.expectUntouched();
  });

  await model.release();
  await expect(chat.plan(3)).toContainText("Waiting for you");
  await expect(chat.replies.last()).toContainText("Here");
  await chat.button("Approve").click();
  await expect(chat.plan(3)).toContainText("Approved");
  await model.release();
  await api.idle(chat.id);
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true });

  test("a comment has line breaks, a long path shows its end, and a quote its own line", async ({
    page,
    signedIn: chat,
    seedPlan,
    repo,
    model,
  }) => {
    const path = "services/accounts/internal/authentication/providers/sessions/store.py";
    const evidence = [{ path: "app/auth.py", line: 4, quote: `\n    ${OLD_LINE}` }];
    const steps = [{ description: "Add a store.", files: [{ path, action: "create" as const }], evidence }];
    await chat.open(await seedPlan(repo, { ...PLAN, steps }));

    const shown = await chat
      .plan()
      .getByTitle(path)
      .evaluate((frame) => {
        const [outer, text] = [frame, frame.firstElementChild].map((part) => part?.getBoundingClientRect());
        return outer && text && { front: text.left >= outer.left, end: text.right <= outer.right + 1 };
      });
    expect(shown).toEqual({ front: false, end: true });

    const quoted = await chat.plan().getByRole("figure").locator("pre").last().textContent();
    expect(quoted).toMatch(/^ *return request/);
    await chat.button("app/auth.py:5").tap();
    await expect(page.getByRole("dialog").locator("mark")).toHaveAttribute("style", "top: 4lh; height: 1lh;");
    await page.goBack();

    await model.script("chat", [{ text: "Noted." }]);
    await chat.button("Comment on step 1").tap();
    await page.keyboard.type("One\nTwo");
    await chat.button("Comment").tap();
    await expect(chat.ownMessages.last()).toContainText(/One\nTwo/, { useInnerText: true });
    await expect(chat.replies.last()).toHaveText("Noted.");
  });
});
