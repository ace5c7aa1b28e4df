import { expect, test } from "../harness/fixtures";
import { hurryPolls } from "../harness/polls";
import { call, IMPLEMENTATION } from "../harness/sample";
import { expectUsable } from "../harness/usable";

test.use({ viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true });
test.beforeEach(({ context }) => hurryPolls(context));

const DEEP = "app/a/very/deeply/nested/folder/of/the/service/with/a/long/name/handler.py";

const CHANGES = [
  "seq -f 'package-%g resolved from the registry' 60000 > a.lock",
  "seq 700 > app/long.txt",
  "chmod +x app/server.py",
  `mkdir -p $(dirname ${DEEP}); echo pass > ${DEEP}`,
  "mv README.md app/README.md",
  "printf '\\0' > app/logo.png",
].join("; ");

test("Changes has every file with its true counts, whatever the text leaves out, and follows a run", async ({
  page,
  signedIn,
  api,
  model,
  seedPlan,
}) => {
  await model.script("runner", [call("Bash", { command: CHANGES }), ...IMPLEMENTATION]);
  const task = await api.approve(await seedPlan(), "under_review");
  await page.goto(`/tasks/${task.id}?tab=changes`);
  const panel = page.getByRole("tabpanel");
  const file = (path: string) => panel.locator("details").filter({ has: page.getByTitle(path, { exact: true }) });

  await test.step("a lock file costs only its own lines", async () => {
    await expect(panel).toContainText("8 files changed +60,703 −1");
    await expect(panel).toContainText("the lines of 1 file are left out. The pull request has the rest.");
    await expect(file("a.lock")).toHaveText("a.lockNewLeft out+60,000 −0");
    await expect(file("app/sessions.py")).toContainText("SESSIONS: dict");
    await file("a.lock").locator("summary").tap();
    await expect(file("a.lock")).toContainText("Its changes are left out");
  });

  await test.step("a file without lines says what happened to it", async () => {
    await expect(file("app/server.py")).toContainText("Mode changed from plain file (100644) to executable (100755)");
    await expect(file("app/README.md")).toHaveText(/Renamed.*From README\.mdIts content is the same\.$/);
    await expect(file("app/logo.png")).toContainText("It is a binary file.");
  });

  await test.step("a long path keeps its end", async () => {
    const frame = await page.getByTitle(DEEP).boundingBox();
    const text = await page.getByText(DEEP).boundingBox();
    if (!frame || !text) throw new Error("The path is not on the page");
    expect(text.x).toBeLessThan(frame.x);
    expect(text.x + text.width).toBeCloseTo(frame.x + frame.width, 0);
    await expectUsable(page, "changes");
  });

  await test.step("a large file is drawn only while it is open", async () => {
    const lines = file("app/long.txt").locator(".diff-line");
    await expect(lines).toHaveCount(0);
    await file("app/long.txt").locator("summary").tap();
    await expect(lines).toHaveCount(700);
  });

  await test.step("a run that adds 500 files ends meanwhile", async () => {
    const command = "rm a.lock app/long.txt; mkdir gen; for n in $(seq 500); do seq 100 > gen/$n.py; done";
    await model.script("runner", [call("Bash", { command }), { text: "Generated." }]);
    await api.followUp(task.id, "Generate the modules");
    await expect(panel).toContainText("506 files changed +50,003 −1");
    await expect(panel).not.toContainText("left out");
    expect(await panel.locator(".diff-line").count()).toBeLessThanOrEqual(1_200);
    await signedIn.button("Show 6 more files").tap();
    await expect(panel.locator("details")).toHaveCount(506);
  });
});
