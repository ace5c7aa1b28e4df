import type { Page } from "@playwright/test";
import { body, byId } from "../../src/api/client";
import { only } from "../harness/api";
import { Chat } from "../harness/chat";
import { endSessionBefore } from "../harness/endedSession";
import { expect, signIn, test } from "../harness/fixtures";
import { runShownCommand } from "../harness/signInCommand";
import { expectUsable } from "../harness/usable";
import { nameOf } from "../team/people";

const POLLS = /\/api\/v1\/(inbox|conversations)(\?|$)/;

function attach(page: Page, name: string) {
  return page.locator("input[type=file]").setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(name) });
}

/** All that the browser has stored for the site, with the files that wait to be sent. */
function storedIn(page: Page): Promise<{ text: string; files: number }> {
  return page.evaluate(async () => {
    const result = <T>(request: IDBRequest<T>) =>
      new Promise<T>((resolve) => (request.onsuccess = () => resolve(request.result)));
    const database = await result(indexedDB.open("planloop"));
    const files = await result(database.transaction("unsent-files").objectStore("unsent-files").count());
    return { text: JSON.stringify(localStorage), files };
  });
}

test("a window sends nothing as another user, and drafts go only when their user signs out", async ({
  page,
  context,
  server,
  signedIn: chat,
  api: ada,
  model,
  newUser,
}) => {
  const bob = await newUser();
  const [adasName, bobsName] = [await nameOf(ada), await nameOf(bob)];
  const change = page.getByRole("complementary", { name: "Change of user" });
  // The window must learn of the change from the message, and not from a poll that happens to come first.
  await context.route(POLLS, (route) => (route.request().method() === "GET" ? route.abort() : route.continue()));
  await chat.open();

  await test.step("a first message with a file", async () => {
    await attach(page, "secret.txt");
    await expect(chat.button("Remove: secret.txt")).toBeVisible();
    await signIn(context, server, bob.token);
    await chat.send("Ada's secret");

    await expect(change).toContainText(`You are now ${bobsName}`);
    await expect(change).toBeFocused();
    await expect(page.getByRole("link", { name: bobsName })).toBeVisible();
    await expect(page.locator("body")).not.toContainText("secret");
    expect([await ada.conversations(), await bob.conversations()]).toEqual([[], []]);
  });

  await test.step("a message that waits for the server, and is tried again", async () => {
    await page.route("**/conversations", (route) => route.abort());
    await chat.send("Bob's secret");
    await expect(page.getByRole("main")).toContainText("Not sent yet");
    await attach(page, "bobs.txt");
    await expect(chat.button("Remove: bobs.txt")).toBeVisible();
    await chat.field.fill("Bob's draft");
    await model.script("chat", [{ text: "Noted." }]);
    await signIn(context, server, ada.token);
    await page.unroute("**/conversations");

    await expect(change).toContainText(`You are now ${adasName}`);
    await expect(chat.replies).toHaveText(["Noted."]);
    const sent = await ada.userMessages(only(await ada.conversations()).id);
    expect(sent).toMatchObject([{ text: "Ada's secret", attachments: [{ name: "secret.txt" }] }]);
    expect(await bob.conversations()).toEqual([]);
    await context.unroute(POLLS);
    await expectUsable(page, "change of user");
  });

  await test.step("signing out empties every window, and leaves the other user's drafts", async () => {
    await page.route("**/messages", (route) => route.abort());
    await chat.send("Ada's unsent");
    await expect(chat.thread).toContainText("Not sent yet");
    await attach(page, "adas.txt");
    await chat.field.fill("Ada's draft");
    await expect.poll(() => storedIn(page)).toEqual({ text: expect.stringContaining("Ada's draft"), files: 2 });

    const other = await context.newPage();
    await other.goto("/account");
    await new Chat(other, ada, model).button("Sign out").click();
    for (const window of [other, page]) await expect(window.getByLabel("Your user name")).toHaveValue(adasName);
    await expect(other.getByRole("main")).not.toContainText("ended");
    const { text, files } = await storedIn(page);
    expect(text).not.toMatch(/Ada's|adas\.txt/);
    expect(text).toMatch(/Bob's draft/);
    expect(text).toMatch(/Bob's secret/);
    expect(files).toBe(1);
  });
});

test("the sign-in page says why a session ended, and its command signs the same person in", async ({
  page,
  server,
  chat,
  api,
  newUser,
}) => {
  const name = await nameOf(api);
  const userName = page.getByRole("textbox", { name: "Your user name" });
  const help = page.getByRole("region", { name: "Get a sign-in link" });
  await chat.field.fill("Half a thought");
  const { items } = await body(api.http.GET("/api/v1/me/tokens"));
  const session = only(items.filter(({ kind }) => kind === "browser"));
  await body(api.http.DELETE("/api/v1/me/tokens/{id}", byId(session.id)));
  await page.reload();
  await expect(page.getByRole("main")).toContainText(/revoked/);
  await expect(userName).toHaveValue(name);
  await expect(help.getByRole("button", { name: "Copy" })).toHaveCSS("opacity", "1");
  await expectUsable(page, "ended session");

  const link = await runShownCommand(page);
  expect(new URL(link).origin).toBe(server.url);
  await page.getByLabel("Access token or sign-in link").fill(link);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("link", { name })).toBeVisible();
  await expect(chat.field).toHaveValue("Half a thought");

  await endSessionBefore(page, () => page.getByRole("link", { name: "Tasks" }).click());
  await expect(page.getByRole("main")).toContainText("Your session has ended");
  await userName.clear();
  await expect(help.locator("pre"), "with no name, it would be the admin's link").toHaveCount(0);
  await userName.fill("o'neil; echo");
  await expect(runShownCommand(page), "the shell takes it as one word").rejects.toThrow(
    "there is no user o'neil; echo",
  );

  const otherName = await nameOf(await newUser());
  await userName.fill(otherName);
  await page.goto(await runShownCommand(page));
  await expect(page.getByRole("link", { name: otherName })).toBeVisible();
  await expect(chat.field).toHaveValue("");
});

test.describe("in Tokyo", () => {
  test.use({ role: "admin", timezoneId: "Asia/Tokyo" });

  test("a spent budget gives its limit, and when it renews", async ({ page, chat, api }) => {
    const renewal = /renews on \w+ \d+, \d{4}, 9:00\sAM, your time/;
    await chat.say("Hello", { text: "Hello." });
    const params = { path: { user: await nameOf(api) } };
    await body(api.http.PATCH("/api/v1/admin/users/{user}", { params, body: { daily_tokens: 2 } }));

    await chat.say("And now?");
    await expect(chat.thread).toContainText("budget of 2 tokens is used up");
    await expect(chat.thread).toContainText(renewal);

    await page.goto("/account");
    const usage = page.getByRole("region", { name: "Usage today" });
    await expect(usage).toContainText("Your daily budget of 2 tokens is used up.");
    await expect(usage).toContainText(renewal);
  });
});
