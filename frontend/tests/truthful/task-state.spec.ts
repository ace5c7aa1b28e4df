import { body, byId } from "../../src/api/client";
import { terminalText } from "../../src/text/format";
import { expect, test } from "../harness/fixtures";
import { hurryPolls } from "../harness/polls";
import { call, IMPLEMENTATION, PLAN } from "../harness/sample";
import { expectUsable } from "../harness/usable";

test.use({ viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true });
test.beforeEach(({ context }) => hurryPolls(context));

/** Draws a progress bar, then writes 日本語 with a pause inside its first character. */
const NOISY = String.raw`printf '1%%\r5%%\r%d%%\n\346' 99; sleep 0.2; printf '\227\245\346\234\254\350\252\236\n'`;

test("a task's output is readable, its checks are named, and nothing is pending once it has ended", async ({
  page,
  signedIn,
  api,
  model,
  repo,
  seedPlan,
}) => {
  await model.script("runner", [call("Bash", { command: NOISY }), ...IMPLEMENTATION, { text: "That is all." }]);
  const task = await api.approve(await seedPlan(repo, { ...PLAN, verify: [`${NOISY}; false`] }), "under_review");
  const region = (name: string) => page.getByRole("region", { name, exact: true });
  const checks = region("Checks").getByRole("listitem");
  const report = (name: string, conclusion: string | null, url?: string) =>
    repo.act("checks", { branch: task.branch, name, conclusion, url });
  await page.goto(`/tasks/${task.id}?tab=log`);

  await test.step("Japanese and progress bars read as in a terminal", async () => {
    await expect(page.getByRole("log")).toContainText(/\n99%\n日本語\n/);
    await page.getByRole("tab", { name: "Overview" }).tap();
    for (const name of ["Proof", "Conformance"]) {
      await expect(region(name).locator("pre")).toHaveText(/^99%\n日本語\n/);
      await expect(region(name).getByRole("button", { name: "Copy" })).toHaveCSS("opacity", "1");
    }
    await expectUsable(page, "output");
  });

  await test.step("each check has its result, and a link if that is a web address", async () => {
    await body(api.http.PUT("/api/v1/tasks/{id}/verify", { ...byId(task.id), body: { commands: ["true"] } }));
    await report("lint", "success", "javascript:alert(1)");
    await report("deploy preview", "cancelled", "https://ci.example/runs/7");
    await expect(checks).toContainText(["deploy previewNo result", "lintPassed"]);
    for (const name of ["Status", "Checks"]) {
      const link = region(name).getByRole("link", { name: "deploy preview" });
      await expect(link).toHaveAttribute("href", "https://ci.example/runs/7");
    }
    await expect(page.getByRole("link", { name: "lint" })).toHaveCount(0);
    await expectUsable(page, "checks");
  });

  await test.step("cancelled, it has one badge", async () => {
    await report("tests", null);
    await expect(region("Status")).toContainText("Checks pending");
    await expect(checks.filter({ hasText: "tests" })).toHaveText("testsRunning");
    await signedIn.button("Cancel task").tap();
    await signedIn.confirm("Cancel task");
    await expect(region("Status").locator(".badge")).toHaveText(["Cancelled"]);
    await expect(checks.filter({ hasText: "tests" })).toHaveText("testsNot finished when the task ended");
    await expect(page.locator("main :focus")).toHaveCount(1);
  });
});

test("a log that an older runner stored keeps the last state of each line", () => {
  expect(terminalText("10%\r50%\r\x1b[32m100%\x1b[0m\r\ndone\r\n\n7%\r")).toBe("100%\ndone\n\n7%");
});
