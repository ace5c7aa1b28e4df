// The shared server has no provider, asks no forge for permissions and prunes nothing, so these answers are put in
// its place.

import { expect, signIn, test } from "../harness/fixtures";
import { hurryPolls } from "../harness/polls";

test("a provider's refusal is shown, and the way back stays on this site", async ({ page, server }) => {
  const back = `${server.url}/sign-in/oidc?error=access_denied&error_description=Ask+your+manager`;
  await page.goto(back);
  await expect(page.getByRole("alert"), "a stranger's link cannot put words here").toContainText("no answer");

  await page.route("**/sign-in/providers", (route) =>
    route.fulfill({ json: { items: [{ name: "oidc", label: "Acme" }] } }),
  );
  await page.route("**/sign-in/oidc/start", (route) => route.fulfill({ json: { url: back } }));
  await page.goto("/tasks?status=failed");
  await page.getByRole("button", { name: "Sign in with Acme" }).click();
  await expect(page.getByRole("alert")).toHaveText("Access was not granted: Ask your manager");
  await expect(page).toHaveURL("/sign-in/oidc");
  const wayBack = page.getByRole("link", { name: "Go back" });
  await expect(wayBack).toHaveAttribute("href", `${server.url}/tasks?status=failed`);

  const trip = JSON.stringify({ intent: "sign-in", from: `${server.url}@elsewhere.invalid/` });
  await page.evaluate((stored) => sessionStorage.setItem("planloop:trip", stored), trip);
  await page.reload();
  await expect(wayBack).toHaveAttribute("href", `${server.url}/`);
});

test("a conversation is off the screen while access to it is in doubt, and drafts outlast that", async ({
  page,
  context,
  signedIn: chat,
  seedPlan,
}) => {
  await hurryPolls(context);
  await chat.open(await seedPlan());
  await chat.field.fill("Half a thought");
  await chat.button("Edit").click();
  await page.getByRole("textbox", { name: "Title" }).fill("Half an edit");

  const route = `**/api/v1/conversations/${chat.id}`;
  const refusals = [
    [503, "access_unknown", "Your access could not be checked"],
    [403, "forge_not_linked", "Your forge account is not linked"],
    [403, "repository_access", "You have no access to this"],
  ] as const;
  for (const [status, code, heading] of refusals) {
    await page.route(route, (asked) => asked.fulfill({ status, json: { code, detail: "The forge says so." } }));
    await expect(page.getByRole("heading", { name: heading })).toBeVisible();
    await expect(page.locator("body")).not.toContainText("session store");
  }

  await page.unroute(route);
  await expect(chat.field).toHaveValue("Half a thought");
  await chat.button("Edit").click();
  await expect(page.getByRole("textbox", { name: "Title" })).toHaveValue("Half an edit");
});

test("a pruned task says why its log and its changes are empty", async ({ page, server, api, seedPlan }) => {
  await signIn(page.context(), server, api.token);
  const task = await api.approve(await seedPlan());
  await page.route("**/progress", async (route) => {
    const progress = (await (await route.fetch()).json()) as object;
    await route.fulfill({ json: { ...progress, pruned_at: "2025-03-04T12:00:00Z" } });
  });
  await page.goto(`/tasks/${task.id}?tab=log`);
  await expect(page.getByRole("tabpanel")).toContainText(/The log is no longer kept.*Mar 4, 2025/);
  await page.getByRole("tab", { name: "Changes" }).click();
  await expect(page.getByRole("heading", { name: "The diff is no longer kept" })).toBeVisible();
  await page.unrouteAll({ behavior: "wait" });
});

test("an owner whom the forge keeps from a task can still cancel it", async ({
  page,
  signedIn: chat,
  api,
  seedPlan,
}) => {
  const task = await api.approve(await seedPlan());
  const json = { code: "repository_access", detail: "The forge says so." };
  await page.route(`**/api/v1/tasks/${task.id}?*`, (route) => route.fulfill({ status: 403, json }));
  await page.goto(`/tasks/${task.id}`);
  await expect(page.getByRole("main")).toContainText(json.detail);
  await chat.button("Cancel task").click();
  await chat.confirm("Cancel task");
  await expect(page.getByText("The task is cancelled.")).toBeVisible();
  expect(await api.task()).toMatchObject({ status: "cancelled" });
});
