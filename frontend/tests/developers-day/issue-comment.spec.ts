import { only } from "../harness/api";
import { expect, test } from "../harness/fixtures";
import { call, HELD, IMPLEMENTATION, PLAN, propose } from "../harness/sample";
import { onBothScreens } from "../harness/screens";
import { transcript } from "../harness/standins";
import { expectUsable } from "../harness/usable";

onBothScreens(() => {
  test("a comment starts a task, late steering is a follow-up, and a cancel leaves the issue open", async ({
    page,
    signedIn: chat,
    api,
    model,
    repo,
    seedPlan,
  }) => {
    const login = repo.name.replace("test/repo", "grace");
    const { number } = await repo.openIssue({ author: login, title: "Anyone can be anyone", body: "Try user=admin." });
    const status = page.getByRole("region", { name: "Status" });
    const dialog = page.getByRole("dialog");
    // Only a repository that somebody has planned on is watched.
    await seedPlan();

    await test.step("the user says who they are on the forge, and comments there", async () => {
      await page.goto("/account");
      const field = page.getByRole("textbox", { name: "Your login on the forge" });
      await field.fill("grace hopper");
      await chat.button("Save").click();
      await expect(page.getByRole("alert")).toContainText("A login has up to 100 letters");
      await field.fill(`@${login}`);
      await chat.button("Save").click();
      await expect(field).toHaveValue(login);

      await model.script("chat", propose(PLAN));
      await repo.act("comments", { number, author: login, body: "/planloop with cookies, please" });
      const reply = async () => only(await repo.issues()).comments[1]?.body ?? "";
      await expect.poll(reply, { intervals: [100] }).toContain("Planning has begun");
      await page.goto(/\((http\S+)\)/.exec(await reply())?.[1] ?? "");
      await expect(chat.ownMessages).toContainText("with cookies, please");
      await expect(chat.thread).toContainText(`Planning started on ${repo.name} for issue #${number}`);

      await chat.plan().getByRole("button", { name: "Cancel" }).click();
      await expect(dialog).toContainText(`Issue #${number} is left as it is.`);
      await chat.confirm("Keep it");
    });

    await model.script("runner", [HELD, ...IMPLEMENTATION, { text: "There is no need for a log." }]);
    const task = await api.approve(chat.id, "implementing");
    await expect.poll(() => model.requests("runner")).toHaveLength(1);

    await test.step("the chat offers to steer", async () => {
      const offer = call("offer_task_action", { task_id: task.id, action: "steer", text: "Use a plain dict" });
      await model.script("chat", [offer, { text: "Press the button." }]);
      await chat.field.fill("Tell it to keep things simple");
      await chat.button("Send").click();
      await chat.button("Tell the implementer").click();
      // A button that is only busy counts as disabled too.
      await expect(chat.button("Tell the implementer")).toHaveAttribute("disabled");
    });

    await test.step("a draft outlasts the run", async () => {
      await chat.tasks.getByRole("link", { name: PLAN.title }).click();
      const field = page.getByRole("textbox", { name: "Tell the implementer" });
      await field.fill("Log each sign-in");
      await model.release();
      await expect(page.getByRole("form", { name: "Steer" })).toContainText("this will be sent as a follow-up");
      await expect(field).toBeFocused();
      expect(transcript(await model.lastRequest("runner"))).toContain("Use a plain dict");
      await expectUsable(page, "late steering");

      await chat.button("Send as a follow-up").click();
      await expect(status).toContainText("There is no need for a log.");
      expect(await api.runs(task.id)).toMatchObject([
        { kind: "implement" },
        { kind: "follow_up", reason: expect.stringContaining("Log each sign-in") },
      ]);
    });

    await test.step("the chat offers to update", async () => {
      await repo.push("main", { LICENSE: "MIT\n" });
      await status.getByRole("link", { name: "Conversation" }).click();
      await expect(chat.tasks).toContainText("Behind the base");
      await model.script("chat", [
        call("offer_task_action", { task_id: task.id, action: "update" }),
        { text: "Here." },
      ]);
      await api.say(task.conversation_id, "Bring it up to date");
      await expectUsable(page, "offers");
      await chat.button("Update the branch (2)").click();
      await expect.poll(() => api.task()).toMatchObject({ branch_state: "current" });
      await expect(chat.tasks).not.toContainText("Behind the base");
    });

    await chat.button("Cancel task").click();
    await expect(dialog).toContainText(`Issue #${number} stays open.`);
    await chat.confirm("Cancel task");
    await expect(chat.thread).toContainText(`The task was cancelled, and planloop leaves Issue #${number} as it is.`);
    await expect.poll(() => repo.pulls()).toMatchObject([{ state: "closed" }]);
    await expect.poll(async () => only(await repo.issues()).comments.at(-1)?.body).toContain("was cancelled");
    expect(only(await repo.issues())).toMatchObject({ state: "open", body: "Try user=admin." });
  });
});
