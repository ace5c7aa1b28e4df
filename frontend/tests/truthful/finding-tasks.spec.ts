import { body } from "../../src/api/client";
import { expect } from "../harness/fixtures";
import { recordNotices, type Recording } from "../harness/notices";
import { hurryPolls } from "../harness/polls";
import { call, PLAN } from "../harness/sample";
import { expectUsable } from "../harness/usable";
import { test } from "../team/people";

test.use({ viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true });
test.beforeEach(({ context }) => hurryPolls(context));

const [CACHE, EXPORT, DROPPED] = ["Cache the slow notes", "Export notes as text", "Drop notes that load slowly"];
const QUESTION = "## Expiry\nKeep `__init__.py` for **one day**, as [the guide](https://example.com/ttl) says?";
const PREVIEW = "Expiry Keep __init__.py for one day, as the guide (https://example.com/ttl) says?";

test("tasks are found by their words and by who is needed, and started from the inbox", async ({
  page,
  signedIn: chat,
  colleague,
  api,
  model,
  repo,
  seedPlan,
}) => {
  const ready = async (title: string) => api.approve(await seedPlan(repo, { ...PLAN, title }));
  await ready(DROPPED);
  await api.cancelTasks();
  await ready(EXPORT);
  const cache = await ready(CACHE);
  const inbox = page.getByRole("list", { name: "Inbox" });
  await recordNotices(page);
  await page.goto("/account");
  await chat.button("Turn on").tap();
  await expect(chat.button("Turn off")).toBeVisible();

  await test.step("the search and the filters are still there after Back", async () => {
    await page.goto("/tasks");
    const titles = page.getByRole("list", { name: "Tasks" }).getByRole("link");
    const search = page.getByRole("searchbox", { name: "Search tasks" });
    const needsMe = page.getByRole("checkbox", { name: "Needs me" });
    await expect(titles).toHaveText([CACHE, EXPORT, DROPPED]);
    await search.pressSequentially("slow notes");
    await expect(titles).toHaveText([CACHE, DROPPED]);
    await needsMe.check();
    await expect(titles).toHaveText([CACHE]);
    await titles.tap();
    await expect(page.getByRole("heading", { name: CACHE })).toBeVisible();
    await page.goBack();
    await expect(search).toHaveValue("slow notes");
    await expect(needsMe).toBeChecked();
    await expect(titles).toHaveText([CACHE]);

    const status = page.getByRole("combobox", { name: "Status" });
    await status.selectOption("Ready to implement");
    const shown = (await status.boundingBox())?.width;
    const needed = await status.evaluate((select) => {
      const free = select.cloneNode(true) as HTMLElement;
      document.body.append(free);
      const { width } = free.getBoundingClientRect();
      free.remove();
      return width;
    });
    expect(shown).toBeGreaterThanOrEqual(needed);
    await expectUsable(page, "filtered tasks");
  });

  await test.step("a double tap starts one task, and not the one that takes its place", async () => {
    await model.script("runner", [{ ...call("ask_user", { question: QUESTION }), text: "Looking.", hold: true }]);
    await page.goto("/inbox");
    await expect(inbox.getByRole("button")).toHaveText(["Start", "Start"]);
    await expectUsable(page, "tasks to start");
    await chat.button(`Start: ${CACHE}`).scrollIntoViewIfNeeded();
    const box = await chat.button(`Start: ${CACHE}`).boundingBox();
    if (!box) throw new Error("Start is not on the page");
    await page.mouse.click(box.x + 10, box.y + 10);
    await expect(inbox.getByRole("link")).toHaveText([EXPORT]);
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await expect(inbox.getByRole("listitem")).toBeFocused();
    await expect.poll(() => model.requests("runner")).toHaveLength(1);
    await model.release();
    await expect(inbox.getByRole("link")).toHaveText([CACHE, EXPORT]);
    expect((await api.tasks()).find(({ title }) => title === EXPORT)?.status).toBe("ready_to_implement");
  });

  await test.step("the question reads without its marks, and asks only whoever can answer", async () => {
    await expect(inbox).toContainText(PREVIEW);
    const notice = () => page.evaluate(() => (window as unknown as Recording).notices.at(-1)?.options?.body);
    await expect.poll(notice).toBe(PREVIEW.replace(" ", "\n"));
    await chat.open(cache.conversation_id);
    await expect(chat.thread).toContainText(PREVIEW);
    await expect(chat.tasks).toContainText("Needs your answer");

    const path = { id: cache.conversation_id, user: colleague.name };
    await body(
      api.http.PUT("/api/v1/conversations/{id}/members/{user}", { params: { path }, body: { role: "viewer" } }),
    );
    for (const address of [`/conversations/${cache.conversation_id}`, `/tasks/${cache.id}`]) {
      await colleague.page.goto(address);
      await expect(colleague.page.getByRole("main")).toContainText("Waits for an answer");
      await expect(colleague.page.getByRole("main")).not.toContainText("your answer");
    }
  });
});
