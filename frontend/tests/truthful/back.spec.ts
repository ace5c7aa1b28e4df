import type { Locator } from "@playwright/test";
import { body, byId } from "../../src/api/client";
import { expect, test } from "../harness/fixtures";

const topOf = (scroller: Locator) => scroller.evaluate((element) => Math.round(element.scrollTop));

/** Scrolls half way down, and gives the position. */
async function scrollDown(scroller: Locator): Promise<number> {
  const room = () => scroller.evaluate((element) => element.scrollHeight - element.clientHeight);
  await expect.poll(room).toBeGreaterThan(40);
  await scroller.evaluate((element, top) => element.scrollTo({ top }), Math.round((await room()) / 2));
  return topOf(scroller);
}

test.use({ role: "admin", viewport: { width: 390, height: 240 } });

test("Back returns to the same place and the same search in every list", async ({
  page,
  signedIn: chat,
  api,
  repo,
  seedPlan,
}) => {
  await api.approve(await seedPlan());
  await seedPlan();
  for (const title of ["Otters", ...Array.from({ length: 8 }, (_, index) => `Wading herons ${index}`)]) {
    await body(api.http.PATCH("/api/v1/conversations/{id}", { ...byId(await api.newConversation()), body: { title } }));
  }
  const tab = (name: string) => page.getByRole("navigation", { name: "Main" }).getByRole("link", { name });

  await test.step("conversations, found by words in any order", async () => {
    const list = page.getByRole("navigation", { name: "Conversations" });
    const search = list.getByRole("searchbox", { name: "Search conversations, plans and repositories" });
    await page.goto("/conversations");
    // Only the plans have the first two words.
    await search.fill(`themselves ${repo.name} callers`);
    await expect(list.getByRole("link")).toHaveCount(2);
    await search.fill("herons wading");
    await expect(list.getByRole("link")).toHaveCount(8);
    const scroller = list.locator(".conversation-scroll");
    const top = await scrollDown(scroller);

    // A click of Playwright's would first scroll the link to its liking.
    await list.getByRole("link", { name: "herons 3" }).dispatchEvent("click");
    await expect(chat.field).toBeVisible();
    await page.goBack();

    await expect(search).toHaveValue("herons wading");
    await expect(list.getByRole("link")).toHaveCount(8);
    await expect.poll(() => topOf(scroller)).toBe(top);
  });

  const scroller = page.locator(".page-scroll");
  const lists = { "/tasks?q=authentication": "Tasks", "/inbox": "Inbox", "/audit": "Audit", "/queues": "Queues" };
  for (const [path, title] of Object.entries(lists)) {
    await test.step(title, async () => {
      await page.goto(path);
      await expect(page.getByRole("heading", { level: 1 })).toHaveText(title);
      await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
      // Its charts come last, and are above the place.
      if (title === "Queues") await expect(page.locator("canvas").first()).toBeAttached();
      const top = await scrollDown(scroller);

      await tab("Chats").click();
      await expect(page.getByRole("heading", { level: 1 })).toHaveText("Conversations");
      await page.goBack();

      await expect(page).toHaveURL(path);
      await expect.poll(() => topOf(scroller)).toBe(top);
    });
  }

  await test.step("a new visit starts at the top, and an old one keeps its place through a full load", async () => {
    const top = await topOf(scroller);
    await tab("Chats").click();
    await tab("Queues").click();
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("Queues");
    expect(await topOf(scroller)).toBe(0);

    await page.evaluate(() => history.go(-2));
    await expect.poll(() => topOf(scroller)).toBe(top);
    await page.reload();
    await expect.poll(() => topOf(scroller)).toBe(top);
  });
});
