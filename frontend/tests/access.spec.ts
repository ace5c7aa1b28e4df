import { endSessionBefore } from "./harness/endedSession";
import { expect, signIn, test } from "./harness/fixtures";

test("a token signs in, in a cookie that scripts cannot read, until sign-out", async ({ page, context, api }) => {
  await page.goto("/tasks");
  const token = page.getByLabel("Access token");
  await token.fill("not-a-token");
  await token.press("Enter");
  await expect(page.getByRole("alert")).toContainText(/token/i);

  await token.fill(api.token);
  await token.press("Enter");
  await expect(page.getByRole("heading", { name: "No tasks yet" })).toBeVisible();
  expect(await context.cookies()).toMatchObject([{ httpOnly: true, sameSite: expect.stringMatching(/Strict|Lax/) }]);
  expect(await page.evaluate(() => document.cookie + JSON.stringify(localStorage))).not.toContain(api.token);

  await page.goto("/account");
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(token).toBeVisible();
  expect((await page.request.get("/api/v1/me")).status()).toBe(401);
});

test("a sign-in link works once, and leaves no code in the address bar", async ({ page, context, server }) => {
  const link = await server.token("link");
  const here = `/sign-in${new URL(link).hash}`;
  await page.goto(here);
  await expect(page.getByRole("textbox", { name: "Message" })).toBeVisible();
  await expect(page).toHaveURL("/");

  await context.clearCookies();
  await page.goto(here);
  await expect(page.getByRole("alert")).toContainText(/link/i);
  await expect(page).toHaveURL("/sign-in");
});

test("losing access brings up the sign-in page, and the unsent message survives it", async ({ page, chat, api }) => {
  await chat.say("First", { text: "Yes?" });
  await chat.field.fill("Second");
  await endSessionBefore(page, () => page.keyboard.press("Enter"));

  await page.getByLabel("Access token").fill(api.token);
  await page.keyboard.press("Enter");

  await expect(chat.replies).toHaveCount(2);
  expect(await api.userMessages(chat.id)).toMatchObject([{ text: "First" }, { text: "Second" }]);
});

test("a member sees neither another user's work nor the admin pages", async ({
  page,
  server,
  api,
  newUser,
  seedPlan,
}) => {
  const id = await seedPlan();
  const task = await api.approve(id);
  await signIn(page.context(), server, (await newUser()).token);

  const refusals = {
    [`/conversations/${id}`]: "There is no such conversation",
    [`/tasks/${task.id}`]: "There is no such task",
    "/tasks": "No tasks yet",
    "/outcomes": "No outcomes in the last 90 days",
    "/queues": "This page is for admins",
    "/setup": "This page is for admins",
    "/users": "This page is for admins",
    "/audit": "This page is for admins",
  };
  for (const [path, name] of Object.entries(refusals)) {
    await page.goto(path);
    await expect(page.getByRole("heading", { name })).toBeVisible();
  }
  await expect(page.getByText("Send a message, and it will be listed here.")).toBeVisible();
  await expect(page.getByRole("navigation").getByRole("link")).toHaveText([
    "New conversation",
    "Inbox",
    "Tasks",
    "Outcomes",
  ]);
});
