import { expect, test } from "@playwright/test";
import { hurryPolls } from "./harness/polls";
import { Server } from "./harness/server";
import { runShownCommand } from "./harness/signInCommand";
import { watchForMisconduct } from "./harness/watch";

test("the demo goes from its sign-in link through a question and a repair to the merge", async ({ page, context }) => {
  const misconduct = await watchForMisconduct(context);
  await hurryPolls(context);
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
    const question = tasks.getByRole("group", { name: "Question" });
    await expect(question).toContainText("Should --shout have the short form -s too?", { timeout: 60_000 });
    await question.getByRole("button", { name: "Add -s too" }).click();
    await expect(tasks).toContainText("Checks pass", { timeout: 60_000 });
    await expect(tasks).toContainText("Under review");
    await expect(banner).toBeVisible();

    for (const name of [/^Issue #/, /^Pull request #/]) {
      const [opened] = await Promise.all([context.waitForEvent("page"), tasks.getByRole("link", { name }).click()]);
      await expect(opened.locator("body")).toContainText(title);
      await opened.close();
    }

    await tasks.getByRole("link", { name: title }).click();
    const repair = page.getByRole("region", { name: "Runs" }).getByRole("listitem").filter({ hasText: "· Repair" });
    await expect(repair).toContainText("so I added one to CHANGELOG.md");
    const status = page.getByRole("region", { name: "Status" });
    await status.getByRole("button", { name: "Merge" }).click();
    await page
      .getByRole("dialog")
      .getByRole("button", { name: /^Merge [0-9a-f]{7}$/ })
      .click();
    await expect(status).toContainText("Merged");

    await test.step("the spent link still leads in while the cookie is good", async () => {
      await page.goto(signInLink);
      await expect(page.getByRole("textbox", { name: "Message" })).toBeVisible();
    });

    await test.step("the sign-in page's command leads back in", async () => {
      await context.clearCookies();
      await page.reload();
      await page.goto(await runShownCommand(page));
      await expect(page.getByRole("link", { name: "admin" })).toBeVisible();
    });
  });
  expect(misconduct).toEqual([]);
});
