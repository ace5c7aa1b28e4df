import { expect, test } from "../harness/fixtures";
import { call, IMPLEMENTATION, PLAN } from "../harness/sample";

test.use({ viewport: { width: 390, height: 844 } });

test("a long log reads as one text, opens at its end, and Back returns to the place", async ({
  page,
  signedIn: chat,
  api,
  model,
  seedPlan,
}) => {
  const words = "of output, which is too long for a phone and so wraps";
  await model.script("runner", [call("Bash", { command: `seq -f 'Line %g ${words}' 1500` }), ...IMPLEMENTATION]);
  const task = await api.approve(await seedPlan(), "under_review");
  // Until then, the log grows and the status above it changes.
  await expect.poll(() => api.task()).toMatchObject({ proof: "passed", checks: "none" });
  await chat.open(task.conversation_id);
  await chat.tasks.getByRole("link", { name: PLAN.title }).click();
  await page.getByRole("tab", { name: "Log" }).click();
  const log = page.getByRole("log", { name: "Run log" });
  const blocks = log.locator("[data-seq]");
  await expect(blocks.last()).toBeInViewport();

  const selected = await log.evaluate((element) => {
    getSelection()?.selectAllChildren(element);
    return getSelection()?.toString();
  });
  expect(selected).toContain(Array.from({ length: 1_500 }, (_, index) => `Line ${index + 1} ${words}\n`).join(""));

  const block = blocks.nth(3);
  await block.evaluate((element) => element.scrollIntoView());
  await expect(blocks.last()).not.toBeInViewport();
  const place = await block.boundingBox();
  await page.getByRole("link", { name: "Inbox" }).click();
  await expect(log).toBeHidden();
  await page.goBack();
  await expect.poll(async () => (await block.boundingBox())?.y).toBeCloseTo(place?.y ?? NaN, -0.5);
});

test("a long reply looks the same while it streams as once it is stored", async ({ page, chat }) => {
  const item = "An item that goes on for a while. ".repeat(12).trim();
  const list = `1. ${item}\n\n2. ${item}\n\n   Still the second.\n\n3. ${item}\n\n`;
  const code = `\`\`\`\n${item}\n\n${item}\n\n# No heading\n\n${item}\n\`\`\`\n\n`;
  const text = `# Findings\n\n${list}${code}| A | B |\n|---|---|\n| 1 | 2 |\n\n${list}The end.`;
  let send: (frame: string) => void = () => undefined;
  await page.routeWebSocket(/\/ws/, (socket) => {
    socket.connectToServer();
    send = (frame) => socket.send(frame);
  });
  await page.reload();
  await chat.say("Tell me", { text });
  await expect(chat.replies.getByRole("table")).toBeVisible();
  await expect(chat.connection).toHaveText("Live");

  const streaming = chat.replies.nth(1);
  const PIECE = 150;
  for (let offset = 0; offset < text.length; offset += PIECE) {
    send(JSON.stringify({ type: "delta", stream: "again", offset, text: text.slice(offset, offset + PIECE) }));
    await page.evaluate(() => new Promise(requestAnimationFrame));
  }

  await expect(streaming).toContainText("The end.");
  const markup = async (index: number) => (await chat.replies.nth(index).innerHTML()).replaceAll(">\n<", "><");
  expect(await markup(1)).toBe(await markup(0));
});
