import { createHmac } from "node:crypto";
import { only } from "../harness/api";
import { expect, test as base } from "../harness/fixtures";
import { recordNotices, type Recording } from "../harness/notices";
import { Receiver } from "../harness/receiver";
import { PLAN } from "../harness/sample";
import { onBothScreens } from "../harness/screens";
import { expectUsable } from "../harness/usable";

const test = base.extend<{ receiver: Receiver }>({ receiver: ({}, use) => new Receiver().during(use) });

onBothScreens(() => {
  test("a plan from an editor calls its user back, who approves it", async ({
    page,
    signedIn: chat,
    api,
    repo,
    server,
    receiver,
  }) => {
    const mcp = async (name: string, input: object) => {
      const response = await fetch(`${server.url}/mcp`, {
        method: "POST",
        headers: {
          authorization: `Bearer ${api.token}`,
          "content-type": "application/json",
          accept: "application/json, text/event-stream",
        },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input } }),
      });
      const answer = (await response.json()) as { result: { structuredContent: Record<string, string> } };
      return answer.result.structuredContent;
    };
    const target = (kind: string) => page.getByRole("listitem", { name: `${kind} at 127.0.0.1` });
    const add = async (kind: string, url: string) => {
      await page.getByRole("radio", { name: kind }).check();
      await page.getByRole("textbox", { name: "URL" }).fill(url);
      await chat.button("Add").click();
    };
    const icon = page.locator("link[rel=icon]");
    await recordNotices(page);
    await page.goto("/account");
    await expect(page.getByRole("region", { name: "Start from an editor" })).toContainText(`${server.url}/mcp`);

    await test.step("targets are added and tested", async () => {
      // The same receiver, by a name that the operator has not allowed.
      const unlisted = receiver.url.replace("127.0.0.1", "localhost");
      await add("ntfy", unlisted);
      await expect(page.getByRole("alert")).toContainText("PLANLOOP_NOTIFY_HOSTS");
      await expect(page.getByRole("textbox", { name: "URL" })).toHaveValue(unlisted);

      for (const [kind, path] of Object.entries({ ntfy: "/topic", Webhook: "/hook", Slack: "/gone" })) {
        await add(kind, receiver.url + path);
        await expect(target(kind)).toContainText("Not tried yet");
      }
      for (const kind of ["ntfy", "Slack"]) await target(kind).getByRole("button", { name: "Test" }).click();
      await expect(target("ntfy")).toContainText("Delivered just now");
      await expect(target("Slack")).toContainText(/Failing.*404/);
      await target("Webhook").getByText("Signing secret").click();
      await chat.button("Turn on").click();
      await expect(chat.button("Turn off")).toBeVisible();
      await expectUsable(page, "targets");
    });
    const secret = await target("Webhook").locator("pre").innerText();

    await test.step("the inbox tells of the one that fails", async () => {
      await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Inbox" }).click();
      await expect(page.getByRole("main")).toContainText("Notifications are not reaching Slack at 127.0.0.1");
      await expectUsable(page, "failing target");
      await page.getByRole("link", { name: "See why" }).click();
      await target("Slack").getByRole("button", { name: "Remove" }).click();
      await chat.confirm("Remove");
      await expect(target("Slack")).toBeHidden();
    });

    await page.evaluate(() => {
      Object.defineProperty(document, "hidden", { value: true, configurable: true });
      Object.defineProperty(document, "visibilityState", { value: "hidden", configurable: true });
    });
    const submitted = await mcp("submit_plan", { repo_url: repo.link, plan: PLAN });

    await test.step("the targets, the hidden tab and the browser all tell of the plan", async () => {
      await expect.poll(() => [receiver.at("/hook").length, receiver.at("/topic").length]).toEqual([1, 2]);
      const { headers, body } = only(receiver.at("/hook"));
      expect(JSON.parse(body)).toMatchObject({ kind: "plan", title: PLAN.title, url: submitted.url });
      const signature = createHmac("sha256", secret).update(body).digest("hex");
      expect(headers["x-planloop-signature-256"]).toBe(`sha256=${signature}`);
      expect(receiver.at("/topic")[1]?.url.searchParams.get("click")).toBe(submitted.url);

      await expect(page).toHaveTitle("(1) Account · planloop");
      await expect(icon).toHaveAttribute("href", new RegExp(encodeURIComponent(">1</text>")));
      const titles = () => page.evaluate(() => (window as unknown as Recording).notices.map(({ title }) => title));
      await expect.poll(titles).toEqual(["Notifications are on", `${PLAN.title} (${repo.name})`]);
    });

    await test.step("the notification leads to the plan, which only a person approves", async () => {
      await page.evaluate(() => {
        for (const name of ["hidden", "visibilityState"]) Reflect.deleteProperty(document, name);
        (window as unknown as Recording).notices.at(-1)?.dispatchEvent(new Event("click"));
      });
      await expect(page).toHaveURL(submitted.url ?? "");
      await expect(chat.plan()).toContainText("Revision 1, submitted by your agent");
      await expect(page).toHaveTitle(`${PLAN.title} · planloop`);
      await expect(icon).not.toHaveAttribute("href", /^data:.*%3Ctext/);
      await expect(chat.ownMessages).toHaveCount(0);
      await expectUsable(page, "submitted plan");
      await repo.expectUntouched();

      await chat.button("Approve").click();
      await expect(chat.tasks).toContainText("Ready to implement");
      expect(await mcp("get_task", { task_id: submitted.session_id })).toMatchObject({ status: "ready_to_implement" });
    });
  });
});

test("a browser that cannot notify says so", async ({ page, signedIn }) => {
  const browser = page.getByRole("group", { name: "This browser" });
  const shortcomings = {
    "cannot show notifications": () => Reflect.deleteProperty(window, "Notification"),
    "Add an ntfy target": () => {
      function Notification() {
        throw new TypeError("Illegal constructor");
      }
      const granted = { permission: "granted", requestPermission: () => Promise.resolve("granted") };
      Object.assign(window, { Notification: Object.assign(Notification, granted) });
    },
    "did not allow": () => Object.assign(window, { Notification: { requestPermission: () => "denied" } }),
  };
  for (const [words, arrange] of Object.entries(shortcomings)) {
    await page.goto("/account");
    await page.evaluate<unknown>(arrange);
    await signedIn.button("Turn on").click();
    await expect(browser.getByRole("alert")).toContainText(words);
    await expect(signedIn.button("Turn on")).toBeVisible();
  }
});
