import { expect } from "../harness/fixtures";
import { call, FILES, JWT_PLAN, PLAN, propose } from "../harness/sample";
import { Repo } from "../harness/standins";
import { expectUsable } from "../harness/usable";
import { nameOf, test } from "./people";

test.use({ viewport: { width: 390, height: 844 }, colorScheme: "dark" });

test("two people take a plan through review and both approvals, on phones", async ({
  page,
  signedIn: chat,
  colleague,
  api,
  model,
  standins,
  seedPlan,
}) => {
  const owner = await nameOf(api);
  const repo = await new Repo(standins, `test/${owner}`).create({ ...FILES, ".planloop.toml": "approvals = 2\n" });
  const id = await seedPlan(repo);
  const theirs = colleague.chat;
  const dialog = page.getByRole("dialog");
  const approvals = (revision: number) => chat.plan(revision).getByRole("status", { name: "Approvals" });
  const deciding = /^(Approve.*|Edit|Cancel.*|Comment on.*|(Rename|Delete) conversation)$/;

  await test.step("one approval is not enough, so the owner shares", async () => {
    await chat.open(id);
    await expect(approvals(1)).toContainText("0 of 2 approvals");
    await chat.button("Approve").click();
    await expect(approvals(1)).toHaveText(`1 of 2 approvals Approved by ${owner}.`);
    await expect(chat.button("Approve")).toBeHidden();

    await chat.button("Ask a reviewer").click();
    const field = dialog.getByRole("textbox", { name: "Find a user" });
    await expect(field).toBeFocused();
    await page.keyboard.type("nobody-at-all\n");
    await expect(dialog.getByRole("alert")).toContainText(/user/);
    await expect(field).toHaveValue("nobody-at-all");
    await field.fill(colleague.name.slice(-6));
    await dialog.getByRole("radio", { name: "Viewer", exact: true }).check();
    await chat.button(`Add ${colleague.name}`).click();
    await expect(dialog.getByRole("listitem", { name: colleague.name })).toBeVisible();
    await expectUsable(page, "sharing");
  });

  await test.step("a viewer only reads", async () => {
    await colleague.page.goto("/conversations");
    await colleague.page.getByRole("link", { name: `Shared by ${owner}` }).click();
    await expect(theirs.plan()).toContainText(`Approved by ${owner}`);
    await expect(theirs.thread.getByRole("article", { name: owner })).toContainText("Add user authentication");
    await expect(colleague.page.getByRole("note", { name: "Your role" })).toContainText("as a viewer");
    await expect(theirs.field).toBeHidden();
    await expect(colleague.page.getByRole("button", { name: deciding })).toHaveCount(0);
  });

  await test.step("made a reviewer, they comment under their name, and the count starts again", async () => {
    await dialog.getByRole("combobox", { name: `Role of ${colleague.name}` }).selectOption("Reviewer");
    await page.keyboard.press("Escape");
    await model.script("chat", propose(JWT_PLAN));
    await theirs.button("Comment on step 1").click();
    await colleague.page.keyboard.type("Use JWT\n");
    await expect(chat.thread.getByRole("article", { name: colleague.name })).toContainText("Use JWT");
    await expect(theirs.ownMessages).toContainText("Use JWT");
    await expect(approvals(2)).toContainText("0 of 2 approvals");
    await expect(theirs.plan(2).locator("footer").getByRole("button")).toHaveText(["Approve"]);
    await expectUsable(colleague.page, "a reviewer's view");
  });

  await test.step("both approve, and the reviewer watches a task that is not theirs to direct", async () => {
    await model.script("runner", [call("ask_user", { question: "Go ahead?", options: ["Yes"] })]);
    await theirs.button("Approve").click();
    await expect(approvals(2)).toContainText(`Approved by ${colleague.name}`);
    expect(await repo.issues()).toEqual([]);
    await chat.button("Approve and start").click();
    await expect(theirs.plan(2)).toContainText(`approved by ${colleague.name} and ${owner}`);
    await expect(chat.button("Yes")).toBeVisible();
    await theirs.tasks.getByRole("link", { name: PLAN.title }).click();
    const status = colleague.page.getByRole("region", { name: "Status" });
    await expect(status).toContainText("Go ahead?");
    await expect(status.getByRole("button")).toHaveCount(0);
    await status.getByRole("link", { name: "Conversation" }).click();
    await expect(theirs.connection).toHaveText("Live");
  });

  await test.step("once they are removed, the conversation leaves their screen", async () => {
    await chat.button("Share conversation").click();
    await chat.button(`Remove ${colleague.name}`).click();
    await expect(colleague.page.getByRole("heading", { name: "There is no such conversation" })).toBeVisible();
    await expect(colleague.page.locator("body")).not.toContainText("authentication");
  });

  await test.step("a member can leave", async () => {
    await page.getByRole("textbox", { name: "Find a user" }).fill(colleague.name);
    await page.keyboard.press("Enter");
    const member = dialog.getByRole("listitem", { name: colleague.name });
    await expect(member).toBeVisible();
    await theirs.open(id);
    await theirs.button("Leave conversation").click();
    await theirs.confirm("Leave");
    await expect(colleague.page.getByText("Send a message, and it will be listed here.")).toBeVisible();
    await expect(member).toBeHidden();
  });
});
