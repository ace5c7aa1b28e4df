// On Gitea, ada and hopper write to the repository, and eve cannot see it. To the OpenID provider, hopper is grace.

import { expect, test, type Page } from "@playwright/test";
import type { Server } from "node:http";
import { passGitea, passOidcProvider, setting, startOidcProvider } from "./providers";

const WITH_GITEA = "Sign in with Gitea at 127.0.0.1";
const WITH_OIDC = "Sign in with 127.0.0.1";

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const heading = (page: Page, name: string) => page.getByRole("heading", { name, exact: true });
const plan = (page: Page) => page.getByRole("article", { name: "Plan, revision 1", exact: true });
const approvals = (page: Page) => plan(page).getByRole("status", { name: "Approvals" });
const composer = (page: Page) => page.getByRole("textbox", { name: "Message" });

let provider: Server;
test.beforeAll(async () => {
  provider = await startOidcProvider(["grace"]);
});
test.afterAll(() => provider.close());

test("two people review and approve a plan, and a third sees nothing", async ({ browser, page: ada }) => {
  const repo = setting("GITEA_REPOSITORY");
  const grace = await browser.newPage();
  const eve = await browser.newPage();

  await test.step("an address that is not verified admits nobody", async () => {
    await eve.goto("/");
    await button(eve, WITH_OIDC).click();
    await passOidcProvider(eve, "eve");
    await expect(heading(eve, "You were not signed in")).toBeVisible();
    await expect(eve.getByRole("alert")).toContainText("no verified mail address");
    await expect(eve).toHaveURL("/sign-in/oidc");
  });

  await test.step("two sign in with Gitea, and one with the OpenID provider", async () => {
    for (const [login, page] of Object.entries({ ada, eve })) {
      await page.goto("/");
      await button(page, WITH_GITEA).click();
      await passGitea(page, login);
      await expect(composer(page)).toBeVisible();
    }
    await grace.goto("/");
    await button(grace, WITH_OIDC).click();
    await passOidcProvider(grace, "grace");
    await expect(composer(grace)).toBeVisible();
  });

  await test.step("ada has a plan made, and asks both to review it", async () => {
    await composer(ada).fill(`Add a --shout option to ${repo}`);
    await composer(ada).press("Enter");
    await expect(approvals(ada)).toContainText("0 of 2 approvals");

    await button(ada, "Ask a reviewer").click();
    for (const name of ["grace", "eve"]) {
      await ada.getByRole("textbox", { name: "Find a user" }).fill(name);
      await button(ada, `Add ${name}`).click();
      await expect(ada.getByRole("listitem", { name })).toContainText("Sees nothing of it");
    }
    await ada.keyboard.press("Escape");
  });
  const conversation = ada.url();

  await test.step("grace gets in once she has linked her Gitea account", async () => {
    await grace.goto(conversation);
    await button(grace, "Link your forge account").click();
    await passGitea(grace, "hopper");
    await expect(approvals(grace)).toContainText("0 of 2 approvals");
    await expect(grace).toHaveURL(conversation);
  });

  await test.step("she comments, and each sees the other's approval", async () => {
    await button(grace, "Comment on step 1").click();
    await grace.getByRole("textbox", { name: "Your comment on step 1" }).fill("Is tr on every system?");
    await button(grace, "Comment").click();
    await expect(ada.getByRole("article", { name: "grace" })).toContainText("Is tr on every system?");
    await expect(grace.getByRole("article", { name: "Assistant" }).last()).toContainText("POSIX requires it.");

    await button(ada, "Approve and start").click();
    await expect(approvals(grace)).toHaveText("1 of 2 approvals Approved by ada.");
    await expectNothing(eve, conversation, "conversation");

    await button(grace, "Approve").click();
    await expect(plan(ada)).toContainText("approved by ada and grace");
    await expect(grace.getByRole("region", { name: "Tasks" })).toContainText("Under review", { timeout: 60_000 });
  });

  await test.step("eve does not see the task either", async () => {
    await grace.getByRole("region", { name: "Tasks" }).locator("a[href^='/tasks/']").first().click();
    await expect(grace.getByRole("region", { name: "Status" })).toContainText("Under review");
    await expectNothing(eve, grace.url(), "task");
  });
});

async function expectNothing(page: Page, url: string, kind: string) {
  await page.goto(url);
  await expect(heading(page, `There is no such ${kind}`)).toBeVisible();
  await expect(page.locator("body")).not.toContainText("shout");
  for (const list of ["conversations", "inbox", "tasks", "repos"]) {
    const answer = await page.request.get(`/api/v1/${list}`);
    expect(await answer.json(), list).toMatchObject({ items: [] });
  }
}
