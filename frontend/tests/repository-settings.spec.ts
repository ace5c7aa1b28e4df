import { expect, test } from "./harness/fixtures";
import { call, IMPLEMENTATION, PLAN } from "./harness/sample";

test.use({ role: "admin" });

test("files outside the plan are asked about everywhere, with their diff at hand", async ({
  page,
  signedIn: chat,
  api,
  model,
  repo,
  seedPlan,
}) => {
  await repo.push("main", { ".planloop.toml": 'scope = "ask"\n' });
  await model.script("runner", [call("Write", { file_path: "NOTES.md", content: "Unasked for\n" }), ...IMPLEMENTATION]);
  const id = await seedPlan();
  const task = await api.approve(id, "waiting_input");
  const question = page.getByRole("group", { name: "Question" });

  for (const path of [`/conversations/${id}`, `/tasks/${task.id}`, "/inbox"]) {
    await page.goto(path);
    await expect(question.locator("code")).toHaveText(["NOTES.md"]);
    await expect(question.getByRole("button")).toHaveText(["Allow", "Leave them out", "See the changes"]);
  }
  await chat.button("See the changes").click();
  await expect(page.getByRole("dialog")).toContainText("Unasked for");
  await chat.confirm("Close");
  await chat.button("Leave them out").click();
  await expect(question).toBeHidden();

  await page.goto(`/tasks/${task.id}?tab=changes`);
  await expect(page.getByRole("region", { name: "Status" })).toContainText("Under review");
  await expect(page.getByRole("tabpanel")).toContainText("2 files changed");
  await chat.open(id);
  await expect(chat.thread).toContainText("The work is in");
  await expect(chat.thread.getByText("started a run")).toHaveCount(1);
});

test("a repository's verify commands cannot be edited, and an admin clears what its set-up left", async ({
  page,
  signedIn,
  api,
  model,
  repo,
  newRepo,
  seedPlan,
}) => {
  const other = await newRepo();
  const settings = 'setup = "head -c 50000 /dev/urandom > ~/tool"\nverify = ["test -s ~/tool"]\n';
  await api.http.DELETE("/api/v1/admin/warm-caches");
  for (const on of [other, repo]) {
    await on.push("main", { ".planloop.toml": settings });
    await model.script("runner", IMPLEMENTATION);
    await page.goto(`/tasks/${(await api.approve(await seedPlan(on), "under_review")).id}`);
    await expect(page.getByRole("region", { name: "Proof" })).toContainText("Proof passed");
  }

  const required = "test -s ~/toolRequired by the repository";
  const commands = page.getByRole("region", { name: "Verify commands" });
  await expect(commands.getByRole("listitem")).toHaveText([...PLAN.verify, required]);
  await signedIn.button("Change").click();
  await expect(page.getByRole("dialog")).toContainText(required);
  await expect(page.getByRole("dialog").getByRole("textbox")).toHaveCount(1);

  await page.goto("/setup");
  const cache = page.getByRole("region", { name: "Warm cache" });
  await expect(cache.getByRole("listitem")).toContainText([repo.name, other.name]);
  await expect(cache.getByRole("listitem").first()).toContainText(/\d\d kB · used/);
  await expect(cache).toContainText(/\d kB of 10 GB/);
  await signedIn.button(`Clear ${repo.name}`).click();
  await signedIn.confirm("Clear");
  await expect(cache.locator("b")).toHaveText([other.name]);
  await signedIn.button("Clear all").click();
  await signedIn.confirm("Clear all");
  await expect(cache).toContainText("Nothing is kept yet.");
});

test("the chat warns of a wrong .planloop.toml", async ({ signedIn: chat, repo, seedPlan }) => {
  await repo.push("main", { ".planloop.toml": 'scope = "ask"\nset_up = "make"\n' });
  await chat.open(await seedPlan());

  const notice = chat.thread.locator("[data-type=notice]");
  await expect(notice).toContainText(".planloop.toml is not valid at line 2");
  await expect(notice.locator("code").first()).toHaveText("set_up");
});
