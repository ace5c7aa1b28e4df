import type { Locator, Page } from "@playwright/test";
import { gzipSync } from "node:zlib";
import { expect, test } from "./harness/fixtures";
import { IMPLEMENTATION, JWT_PLAN, PLAN, planning, propose, UNFINISHED_FOLLOW_UP } from "./harness/sample";
import { expectUsable } from "./harness/usable";

test.use({ role: "admin" });

const SETTINGS = [
  { name: "wide and light", viewport: { width: 1280, height: 860 }, colorScheme: "light" },
  { name: "390 px and dark", viewport: { width: 390, height: 844 }, colorScheme: "dark" },
] as const;

/** Checks what the page shows in each setting. It begins with the present one, so screens are opened in both by turns. */
async function expectUsableInBoth(page: Page, screen: string) {
  const isWide = page.viewportSize()?.width === SETTINGS[0].viewport.width;
  for (const { name, viewport, colorScheme } of isWide ? SETTINGS : SETTINGS.toReversed()) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    // Scripts hear of both changes before the next frame, and have drawn their part by the one after it.
    await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
    await expect(page.locator("html")).toHaveCSS("color-scheme", colorScheme);
    await expectUsable(page, `${screen}, ${name}`);
  }
}

test("every screen is accessible and fits, wide and light, and at 390 px and dark", async ({
  page,
  context,
  signedIn: chat,
  api,
  model,
  seedPlan,
}) => {
  test.slow();
  await model.script("runner", IMPLEMENTATION);
  const task = await api.approve(await seedPlan(), "under_review");
  await model.script("runner", [...IMPLEMENTATION, ...UNFINISHED_FOLLOW_UP]);
  const failed = await api.approve(await seedPlan(), "under_review");
  await api.followUp(failed.id, "Mention it in a changelog");
  const unverifiable = await seedPlan(undefined, { ...PLAN, verify: ["no-such-tester app"] });
  const asking = await api.approve(unverifiable, "waiting_input");
  const id = await seedPlan();
  await model.script("chat", [...propose(JWT_PLAN), { status: 400, error: "Your credit balance is too low" }]);
  await api.say(id, "Use JWT");
  await api.say(id, "And then?");

  const screens = {
    "/": "What do you want to change?",
    "/inbox": "waits for your approval",
    "/tasks": "Under review",
    [`/tasks/${task.id}`]: "Every planned file was changed",
    [`/tasks/${task.id}?tab=changes`]: "SESSIONS: dict",
    [`/tasks/${task.id}?tab=log`]: "app/sessions.py",
    [`/tasks/${failed.id}`]: "The next run takes",
    [`/tasks/${failed.id}?tab=changes`]: "Kept work",
    [`/tasks/${asking.id}`]: "Change the commands",
    "/outcomes": "Costs are unknown until a price is configured",
    "/queues": "fetch_repo",
    "/setup": "Check this installation",
    "/users": "Daily budget",
    "/audit": "approved",
    "/nowhere": "There is no page at this address",
    "/account": "Output tokens",
    [`/conversations/${task.conversation_id}`]: "Pull request #",
    [`/conversations/${id}`]: "Changed",
  };
  for (const [path, text] of Object.entries(screens)) {
    await page.goto(path);
    await expect(page.getByRole("main")).toContainText(text);
    await expectUsableInBoth(page, path);
  }
  for (const opener of ["app/auth.py:5", "What changed", "Edit", "Cancel"]) {
    await chat.button(opener).click();
    await expect(page.getByRole("dialog")).toBeVisible();
    await expectUsableInBoth(page, opener);
    await page.keyboard.press("Escape");
  }
  await page.goto(`/tasks/${asking.id}`);
  await chat.button("Change the commands").click();
  await expect(page.getByRole("textbox", { name: "Command 1" })).toBeVisible();
  await expectUsableInBoth(page, "verify commands");
  await page.setViewportSize(SETTINGS[1].viewport);
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto("/conversations");
  await expect(page.getByRole("main")).toContainText("Add user authentication");
  await expectUsable(page, "the conversations, a page on narrow screens only");
  await context.clearCookies();
  await page.reload();
  await expect(page.getByLabel("Access token")).toBeVisible();
  await expectUsableInBoth(page, "sign-in");
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true });

  test("a plan is made and approved, and the tab bar leads everywhere", async ({ page, chat, model, repo }) => {
    await model.script("chat", planning(repo.link));
    await chat.field.fill(`Add user authentication to ${repo.link}`);
    await chat.button("Send").tap();
    await chat.button("Approve").tap();
    await expect(chat.tasks.getByRole("button", { name: "Start" })).toBeInViewport();
    await expect(chat.field).toBeInViewport({ ratio: 1 });

    const bar = page.getByRole("navigation", { name: "Main" });
    const box = await bar.boundingBox();
    expect(box && { width: box.width, bottom: box.y + box.height }).toEqual({ width: 390, bottom: 844 });
    for (const name of ["Inbox", "Tasks", "Outcomes", "Queues", "Users", "Set-up", "Account"]) {
      await bar.getByRole("link", { name }).tap();
      await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
    }
    await bar.getByRole("link", { name: "Chats" }).tap();
    await page.getByRole("link", { name: /^Add user authentication/ }).tap();
    await expect(chat.plan()).toContainText("Approved");
  });
});

async function tabTo(page: Page, target: Locator, key = "Tab") {
  await expect(target).toBeVisible();
  for (let presses = 0; presses < 60; presses++) {
    if (await target.evaluate((element) => element === document.activeElement)) break;
    await page.keyboard.press(key);
  }
  await expect(target).toBeFocused();
  await expect(target).toHaveCSS("outline-style", "solid");
}

test("the keyboard alone leads from the first message to the task", async ({ page, chat, model, repo }) => {
  await model.script("chat", planning(repo.link));
  await expect(chat.field).toBeFocused();
  await page.keyboard.type(`Add auth to ${repo.name}\n`);

  const evidence = chat.button("app/auth.py:5");
  await expect(chat.replies).toHaveCount(1);
  await tabTo(page, evidence, "Shift+Tab");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("dialog")).toContainText("Who is calling.");
  await page.keyboard.press("Escape");
  await expect(evidence).toBeFocused();

  await tabTo(page, chat.button("Approve"));
  await page.keyboard.press("Enter");
  await tabTo(page, chat.tasks.getByRole("link", { name: PLAN.title }));
  await page.keyboard.press("Enter");
  await tabTo(page, page.getByRole("tab", { name: "Overview" }));
  await page.keyboard.press("ArrowRight");
  await expect(page.getByRole("heading", { name: "No changes yet" })).toBeVisible();

  await page.keyboard.press("Control+k");
  await expect(page.getByRole("searchbox")).toBeFocused();
});

test("the theme follows the system until one is chosen", async ({ page, signedIn }) => {
  const [light, dark] = ["rgb(255, 255, 255)", "rgb(20, 21, 24)"];
  await page.goto("/account");
  await expect(signedIn.button("Sign out")).toBeVisible();
  await expect(page.locator("body")).toHaveCSS("background-color", light);
  await page.emulateMedia({ colorScheme: "dark" });
  await expect(page.locator("body")).toHaveCSS("background-color", dark);

  await page.getByRole("radio", { name: "Light" }).check();
  await page.reload();
  await expect(page.getByRole("radio", { name: "Light" })).toBeChecked();
  await expect(page.locator("body")).toHaveCSS("background-color", light);
});

test("a conversation with a plan loads under 200 kB of script, all from here", async ({
  page,
  signedIn: chat,
  server,
  seedPlan,
}) => {
  const id = await seedPlan();
  const origins = new Set<string>();
  const scripts: Promise<Buffer>[] = [];
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  page.on("response", (response) => {
    if (new URL(response.url()).pathname.endsWith(".js")) scripts.push(response.body());
  });

  const response = await page.goto(`/conversations/${id}`);
  await expect(chat.plan().locator(".hljs-keyword")).toHaveText("return");

  const bytes = (await Promise.all(scripts)).reduce((sum, script) => sum + gzipSync(script).length, 0);
  console.log(`${bytes} bytes of gzipped script in ${scripts.length} files`);
  expect(scripts).not.toHaveLength(0);
  expect(bytes).toBeLessThan(200_000);
  expect([...origins]).toEqual([server.url]);
  // Every test fails on a violation of the policy, which shows nothing unless the policy is strict.
  const policy = response?.headers()["content-security-policy"];
  expect(policy).toContain("default-src 'none'");
  expect(policy).not.toContain("unsafe");
});

test("a page that cannot get its data says so, and recovers", async ({ page, signedIn }) => {
  await page.route("**/api/v1/tasks*", (route) => route.abort());
  await page.goto("/tasks");
  await expect(page.getByRole("alert")).toContainText("The server cannot be reached. Check that planloop is running");

  await page.unroute("**/api/v1/tasks*");
  await signedIn.button("Try again").click();
  await page.getByRole("link", { name: "Start a conversation" }).click();
  await expect(signedIn.field).toBeVisible();
});
