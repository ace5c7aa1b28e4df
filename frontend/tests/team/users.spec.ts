import { text } from "node:stream/consumers";
import { Api } from "../harness/api";
import { expect } from "../harness/fixtures";
import { expectUsable } from "../harness/usable";
import { nameOf, test } from "./people";

test.use({ role: "admin" });

test("a user is invited, keeps tokens and is disabled, and the audit trail says so", async ({
  page,
  signedIn: chat,
  otherPage: theirs,
  server,
  api,
}) => {
  const admin = await nameOf(api);
  const name = admin.replace("admin", "guest");
  const row = page.getByRole("listitem", { name });

  await test.step("the admin invites by link", async () => {
    await page.goto("/users");
    const field = page.getByRole("textbox", { name: "Name of the new user" });
    await field.fill(admin);
    await field.press("Enter");
    await expect(page.getByRole("alert")).toBeVisible();
    await expect(field).toHaveValue(admin);
    await field.fill(name);
    await field.press("Enter");
    await expect(row).toContainText("Has not signed in yet");
    await row.getByRole("button", { name: "New link" }).click();
    const link = await row.getByRole("group", { name: "Invitation" }).locator("code").innerText();
    await expectUsable(page, "users");
    await theirs.goto(`/sign-in${new URL(link).hash}`);
    await theirs.getByRole("link", { name }).click();
  });

  await test.step("an editor's token opens only the tools, and a revoked token nothing", async () => {
    const statusOf = async (token: string) => (await new Api(server.url, token).http.GET("/api/v1/me")).response.status;
    await theirs.getByRole("button", { name: "Connect an editor" }).click();
    const line = await theirs.getByRole("group", { name: "Editor's token" }).locator("code").innerText();
    expect(await statusOf(line.replace("export PLANLOOP_TOKEN=", ""))).toBe(403);
    await expect(theirs.getByRole("listitem", { name: "Claude Code" })).toContainText("MCP only");

    await theirs.getByRole("radio", { name: "Full access" }).check();
    await theirs.getByRole("textbox", { name: "Name of the token" }).fill("Script");
    await theirs.keyboard.press("Enter");
    const token = await theirs.getByRole("group", { name: "New token" }).locator("code").innerText();
    expect(await statusOf(token)).toBe(200);
    await theirs.reload();
    await theirs.getByRole("listitem", { name: "Script" }).getByRole("button", { name: "Rename" }).click();
    await expect(theirs.locator("body")).not.toContainText(token);
    await theirs.getByRole("textbox", { name: "Name", exact: true }).fill("Nightly");
    await theirs.keyboard.press("Enter");
    await theirs.getByRole("listitem", { name: "Nightly" }).getByRole("button", { name: "Revoke" }).click();
    await theirs.getByRole("dialog").getByRole("button", { name: "Revoke" }).click();
    await expect.poll(() => statusOf(token)).toBe(401);
    await expect(theirs.getByRole("region", { name: "Browser sessions" })).toContainText("This browser");
  });

  await test.step("the admin sets a budget, and disables", async () => {
    await row.getByRole("button", { name: "Change" }).click();
    await page.getByRole("spinbutton", { name: "Daily budget" }).fill("5000");
    await page.getByRole("checkbox", { name: "Disabled" }).check();
    await chat.confirm("Save");
    await expect(row).toContainText(/Disabled.*Daily budget5,000 tokens/);
    await theirs.reload();
    await expect(theirs.getByLabel("Access token")).toBeVisible();
  });

  await test.step("the trail is filtered and exported, on a phone", async () => {
    await page.setViewportSize({ width: 390, height: 844 });
    await expectUsable(page, "users on a phone");
    await page.getByRole("main").getByRole("link", { name: "Audit" }).click();
    const lines = page.getByRole("list", { name: "Audit trail" }).getByRole("listitem");
    await expect(lines.first()).toContainText(`${admin} changed ${name}, who is now a member and disabled`);
    await page.getByRole("textbox", { name: "User" }).pressSequentially(name);
    await page.getByRole("combobox", { name: "Action" }).selectOption("All about tokens");
    await expect(lines).toHaveText([/revoked .* token “Nightly”/, /made .* token “Script”/, /MCP token “Claude Code”/]);
    await lines.first().click();
    await expectUsable(page, "audit");

    const download = page.waitForEvent("download");
    await page.getByRole("link", { name: "Export" }).click();
    const exported = (await text(await (await download).createReadStream())).trim().split("\n");
    expect(exported.map((line) => JSON.parse(line) as unknown)).toMatchObject(
      ["token.revoke", "token.create", "token.create"].map((action) => ({ action, user: name })),
    );
    await page.getByLabel("To", { exact: true }).fill("2020-01-01");
    await expect(page.getByRole("heading", { name: "No entry matches" })).toBeVisible();
  });
});
