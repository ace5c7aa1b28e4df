import { expect, test } from "../harness/fixtures";

test("tildes and addresses read as written, and no backtick shows before the renderer has loaded", async ({
  page,
  signedIn: chat,
}) => {
  let release: (() => void) | undefined;
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/renderer-*.js", (route) => released.then(() => route.continue()));
  await chat.open();

  const text = "`sleep` takes ~5~10 s, ~~not 20~~. Ask [us](mailto:help@example.com) or ops@example.com.";
  await chat.say("How long?", { text });
  await expect(chat.replies).toContainText("sleep takes");
  await expect(chat.replies.locator("del")).toHaveCount(0);
  release?.();

  await expect(chat.replies.locator("del")).toHaveText(["not 20"]);
  await expect(chat.replies).toContainText(
    "sleep takes ~5~10 s, not 20. Ask us (mailto:help@example.com) or ops@example.com.",
  );
});
