import { only } from "../harness/api";
import { expect, test } from "../harness/fixtures";
import { call, FILES, HELD, IMPLEMENTATION, OLD_LINE, PLAN, propose, startPlanning } from "../harness/sample";
import { onBothScreens } from "../harness/screens";
import { transcript } from "../harness/standins";
import { expectUsable } from "../harness/usable";

const ISSUE = { author: "grace", title: "Anyone can be anyone", body: "I passed user=admin, and was let in." };
const STEERING = "Keep the sessions in memory";
const REFUSAL = "At least 1 approving review is required by reviewers with write access.";

const HOUSE_RULES = {
  ".planloop.toml": 'pull_title = "feat: {title} (#{issue})"\n',
  ".github/pull_request_template.md": "## Our checklist\n\n- [ ] No secret is logged\n",
  "app/AGENTS.md": "In this package, never print a cookie.\n",
};
const LAST_WORDS = "Done.\n<pull_request>\n## Our checklist\n\n- [x] No secret is logged\n</pull_request>";

onBothScreens(() => {
  test("an issue is planned, steered, kept mergeable and merged", async ({ page, chat, api, model, repo }) => {
    test.slow();
    const rules = await repo.push("main", HOUSE_RULES, { author: "Ada", message: "Write the house rules down" });
    const { number } = await repo.openIssue(ISSUE);
    await repo.act("comments", { number, author: "linus", body: "It happens with cookies off too." });
    await repo.act("settings", { allow_rebase_merge: false, merge_refusal: REFUSAL });
    const status = page.getByRole("region", { name: "Status" });
    const dialog = page.getByRole("dialog");

    await test.step("the link brings the issue, and the history is read", async () => {
      const link = `${repo.link}/issues/${number}`;
      const calls = [
        { name: "Log", input: { path: "app" } },
        { name: "Show", input: { commit: rules } },
        { name: "Blame", input: { file_path: "app/AGENTS.md" } },
        { name: "read_issue", input: { number } },
      ];
      await expect(chat.field).toHaveAttribute("placeholder", /link to an issue/);
      await model.script("chat", [startPlanning(link), { calls }, ...propose(PLAN)]);
      await chat.field.fill(`Plan ${link}`);
      await chat.button("Send").click();

      await expect(chat.plan()).toContainText(`Approval posts the plan as a comment on issue #${number}`);
      await expect(chat.session.getByRole("link", { name: `issue #${number}` })).toBeInViewport({ ratio: 1 });
      await expect(chat.tool("Log")).toHaveText("Read the historyapp");
      await expect(chat.tool("Show")).toHaveText(`Show a commit${rules.slice(0, 7)}`);
      await expect(chat.tool("Blame")).toHaveText("See who changedapp/AGENTS.md");
      await expect(chat.tool("read_issue")).toHaveText(`Read an issue#${number}`);
      await api.idle(chat.id);
      expect((await model.resultOf("start_planning")).text).toMatch(/let in[^]*cookies off/);
      expect((await model.resultOf("Log")).text).toContain("Write the house rules down");
      expect((await model.resultOf("Blame")).text).toContain("Ada");
      await expectUsable(page, "plan from an issue");
    });

    await test.step("approval comments on it, and the run is steered", async () => {
      await model.script("runner", [HELD, ...IMPLEMENTATION.slice(0, -1), { text: LAST_WORDS }]);
      await chat.button("Approve and start").click();
      await expect(chat.thread).toContainText(`The plan was approved and posted on Issue #${number}`);
      await chat.tasks.getByRole("link", { name: "Watch and steer" }).click();
      await expect.poll(() => model.requests("runner")).toHaveLength(1);

      await page.getByRole("textbox", { name: "Tell the implementer" }).fill(STEERING);
      await page.route("**/steer?*", (route) => route.fetch().then(() => route.abort()), { times: 1 });
      await chat.button("Send to the implementer").click();
      await expect(page.getByRole("form", { name: "Steer" })).toContainText("cannot be reached");
      await chat.button("Send to the implementer").press("Enter");
      const log = page.getByRole("log", { name: "Run log" });
      await expect(log).toContainText(`[You say: ${STEERING}]`);
      await expect(page.getByRole("form", { name: "Steer" })).toContainText("Sent.");
      await expectUsable(page, "steering");
      await model.release();

      await expect(log).toContainText("[The implementer has your message.]");
      await expect(status).toContainText("Under review");
      await expect(page.getByRole("form", { name: "Steer" })).toBeHidden();
      expect(transcript(await model.lastRequest("runner")).split(STEERING)).toHaveLength(2);
    });

    await test.step("the house rules are followed", async () => {
      const pull = only(await repo.pulls());
      expect(pull.title).toBe(`feat: ${PLAN.title} (#${number})`);
      expect(pull.body).toContain("- [x] No secret is logged");
      expect(transcript(await model.lastRequest("runner"))).toContain("never print a cookie");
    });

    const task = await api.task();
    await test.step("a branch that is behind is updated", async () => {
      await repo.push("main", { LICENSE: "MIT\n" });
      await expect(status).toContainText("Behind the base");
      await chat.button("Update branch").click();
      await expect.poll(() => api.task()).toMatchObject({ branch_state: "current", branch_action: null });
      await expect(status).not.toContainText(/Behind|Updating/);
    });

    await test.step("a conflict is named everywhere, and a run resolves it", async () => {
      // While the forge has no opinion, no run starts by itself.
      await repo.act("pull", { number: task.pr_number, mergeable: null });
      await repo.push("main", { "app/auth.py": FILES["app/auth.py"].replace(OLD_LINE, 'return "guest"') });
      await expect(status).toContainText("The branch conflicts with main in app/auth.py.");
      await expectUsable(page, "conflict");
      const places = page.getByRole("navigation", { name: "Main" });
      await places.getByRole("link", { name: "Inbox" }).click();
      await expect(page.getByRole("list", { name: "Inbox" })).toContainText("It conflicts with main in app/auth.py.");
      await places.getByRole("link", { name: "Tasks" }).click();
      await expect(page.getByRole("list", { name: "Tasks" })).toContainText("Conflicts with the base");
      await expectUsable(page, "conflict in the list");
      await page.getByRole("list", { name: "Tasks" }).getByRole("link").click();

      const command = "sed -i '/^<<<<<<< /d; /^=======$/,/^>>>>>>> /d' app/auth.py";
      await model.script("runner", [call("Bash", { command }), { text: "The cookie wins." }]);
      await chat.button("Update branch").click();
      const run = page.getByRole("region", { name: "Runs" }).getByRole("listitem").last();
      await expect(run).toContainText(/Conflict resolution.*Pushed/);
      await repo.act("pull", { number: task.pr_number, mergeable: true });
      await expect(status).not.toContainText(/conflict/i);
    });

    await test.step("a commit that was not seen is not merged", async () => {
      const seen = (await api.task()).head_commit ?? "";
      await expect(page.getByRole("region", { name: "Details" })).toContainText(`Head${seen.slice(0, 7)}`);
      await chat.button("Merge").click();
      await expect(dialog).toContainText(`This merges commit ${seen.slice(0, 7)} into main`);
      // The push comes between the click and the server.
      await page.route(
        "**/merge?*",
        async (route) => {
          const head_commit = await repo.push(task.branch, { "NOTES.md": "Pushed by hand.\n" });
          await expect.poll(() => api.task(), { intervals: [100] }).toMatchObject({ head_commit });
          await route.continue();
        },
        { times: 1 },
      );
      const answer = page.waitForResponse("**/merge?*");
      await dialog.getByRole("button", { name: `Merge ${seen.slice(0, 7)}` }).click();
      expect(await (await answer).json()).toMatchObject({ code: "stale_commit" });
      await expect(dialog.getByRole("alert")).toContainText("Nothing was merged: the pull request has moved on");
      await expect(dialog.getByRole("button", { name: /^Merge/ })).toBeDisabled();
      await expectUsable(page, "stale merge");
      await dialog.getByRole("link", { name: "See the changes" }).click();
      await expect(page.getByRole("tabpanel")).toContainText("Pushed by hand.");
    });

    const head = (await api.task()).head_commit ?? "";
    await test.step("the forge's refusal is shown in its words", async () => {
      await repo.act("checks", { branch: task.branch, name: "ci", conclusion: null });
      await expect(status).toContainText("Checks pending");
      await chat.button("Merge").click();
      await expect(dialog).toContainText("Its checks have not finished.");
      await expect(dialog.getByRole("radio")).toHaveCount(2);
      await expect(dialog.getByRole("radio", { name: "Merge commit" })).toBeChecked();
      await expectUsable(page, "merge");
      await chat.confirm(`Merge ${head.slice(0, 7)} anyway`);
      await expect(status.getByRole("alert")).toContainText(REFUSAL);
      await expectUsable(page, "refused merge");
    });

    await test.step("the merge closes the issue, which has its own text and one comment more", async () => {
      await repo.act("settings", { merge_refusal: "" });
      await repo.act("checks", { branch: task.branch, name: "ci", conclusion: "success" });
      await expect(status).toContainText(/Checks pass.*Proof passed/);
      await chat.button("Merge").click();
      await dialog.getByRole("radio", { name: "Squash" }).check();
      await repo.fail("PUT", `pulls/${task.pr_number ?? 0}/merge`, 502, "Bad gateway", 100);
      await chat.confirm(`Merge ${head.slice(0, 7)}`);
      await expect(status).toContainText("Merging");
      await expect(chat.button("Merge")).toBeHidden();
      await repo.recover();
      await expect(status).toContainText("Merged");
      await expect(status).not.toContainText(REFUSAL);

      expect(only(await repo.pulls()).pull?.merge).toMatchObject({ method: "squash", head });
      const comments = [{ author: "linus" }, { author: "planloop", body: expect.stringContaining("session store") }];
      await expect.poll(() => repo.issues()).toMatchObject([{ ...ISSUE, state: "closed", comments }]);
    });
  });
});
