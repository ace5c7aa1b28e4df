import { expect, test } from "@playwright/test";
import { Server } from "./harness/server";
import { watchForMisconduct } from "./harness/watch";

test("the demo goes from its sign-in link to a pull request that opens", async ({ page, context }) => {
  const misconduct = await watchForMisconduct(context);
  await new Server({}, ["--demo"]).during(async ({ signInLink, url }) => {
    await page.goto(signInLink);
    const banner = page.getByRole("complementary", { name: "About this installation" });
    await expect(banner).toContainText("scripted");
    await expect(banner).toContainText("ANTHROPIC_API_KEY");
    await expect(page).toHaveURL(`${url}/`);

    await page.locator(".suggestion").click();
    const plan = page.getByRole("article", { name: "Plan, revision 1" });
    const title = await plan.getByRole("heading", { level: 2 }).innerText();
    await plan.getByRole("button", { name: "Approve and start" }).click();
    const tasks = page.getByRole("region", { name: "Tasks" });
    await expect(tasks).toContainText("Under review", { timeout: 60_000 });
    await expect(banner).toBeVisible();

    for (const name of [/^Issue #/, /^Pull request #/]) {
      const [opened] = await Promise.all([context.waitForEvent("page"), tasks.getByRole("link", { name }).click()]);
      await expect(opened.locator("body")).toContainText(title);
      await opened.close();
    }

    await test.step("the spent link still leads in while the cookie is good", async () => {
      await page.goto(signInLink);
      await expect(page.getByRole("textbox", { name: "Message" })).toBeVisible();
    });
  });
  expect(misconduct).toEqual([]);
});
