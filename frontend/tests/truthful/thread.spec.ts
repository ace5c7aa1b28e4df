import { expect, test } from "../harness/fixtures";
import { planning } from "../harness/sample";
import { expectUsable } from "../harness/usable";

test("a cut stream leaves no text while it waits to be tried again", async ({ chat, model }) => {
  const busy = { status: 429, headers: { "retry-after": "60" } };
  await chat.send("Go", { text: "Doomed words, never finished.", hold: true, fault: "cut" }, busy);
  await expect(chat.replies).toContainText("Doom");

  await model.release();
  await expect(chat.thread).toContainText("Waiting until");
  await expect(chat.replies).toHaveCount(0);

  await chat.button("Stop").click();
  await expect(chat.field).toBeFocused();
  await model.script("chat", [{ text: "Whole words." }]);
  await chat.button("Retry: the reply").click();
  await expect(chat.replies).toHaveText(["Whole words."]);
  await expect(chat.thread.locator(":focus")).toHaveCount(1);
});

test("what happens during a reply stands below it, live and after a reload", async ({ page, chat, model, repo }) => {
  const said = chat.thread
    .locator("article:not([aria-label^=Plan]), .milestone")
    .filter({ hasNotText: /Planning|summarised/ });
  const steps = planning(repo.link).slice(0, -1);
  await chat.send(`Plan it in ${repo.link}`, ...steps, { text: "Here is the plan, for you to read.", hold: true });
  await expect(chat.replies).toContainText("Here");

  await chat.button("Approve").click();
  await expect(chat.thread).toContainText("The plan was approved");
  await chat.send("One more thing", { text: "The first answer." });
  await chat.send("And another", { text: "The second answer." });
  await expect(chat.thread.locator("[data-type=user_message]")).toHaveCount(3);
  await expect(said).toHaveText([/Plan it/, /Here/, /was approved/, "One more thing", "And another"]);

  await model.release();
  const whole = [/Plan it/, /to read/, /was approved/, /One more/, /first answer/, /And another/, /second answer/];
  await expect(said).toHaveText(whole);
  await page.reload();
  await expect(said).toHaveText(whole);
});

test("a first message that is refused is kept, and leaves no conversation", async ({ page, chat, api }) => {
  const alert = page.getByRole("alert");
  const tooLong = "word ".repeat(20_001).trim();
  await chat.send(tooLong);
  await expect(alert).toContainText(/not sent.*100,?000/);
  expect(await api.conversations()).toEqual([]);

  await page.reload();
  await page.getByRole("button", { name: /^Edit: word word/ }).click();
  expect(await chat.field.inputValue()).toBe(tooLong);
  await expect(chat.field).toBeFocused();

  const file = (name: string, text: string) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
  await page.locator("input[type=file]").setInputFiles([file("notes.txt", "Notes"), file("blank.txt", "\n")]);
  await expect(chat.button("Remove: blank.txt")).toBeVisible();
  await chat.send("Read these");
  await expect(alert).toContainText("blank.txt is empty");
  expect(await api.conversations()).toEqual([]);
  await expectUsable(page, "refused first message");

  await chat.button("Edit: Read these").click();
  await chat.button("Remove: blank.txt").click();
  await expect(chat.field).toBeFocused();
  await chat.say("Read this", { text: "Read." });
  expect(await api.conversations()).toMatchObject([{ title: "Read this" }]);
  expect(await api.userMessages(chat.id)).toMatchObject([{ attachments: [{ name: "notes.txt" }] }]);
});
