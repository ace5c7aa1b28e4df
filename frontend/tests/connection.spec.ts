import { expect, test } from "./harness/fixtures";
import { call, JWT_PLAN, propose } from "./harness/sample";

test("a message sent while the server is down is kept, and delivered once", async ({
  page,
  chat,
  api,
  model,
  server,
}) => {
  await chat.say("Before the outage", { text: "Noted." });
  const { id } = chat;

  await server.stop();
  await expect(chat.connection).toHaveText("Reconnecting");
  await chat.send("During the outage");
  await expect(chat.thread).toContainText("Not sent yet");
  await page.getByRole("link", { name: "New conversation" }).click();
  await chat.send("A new topic");
  await expect(page.getByRole("main")).toContainText("Not sent yet");
  await page.goto("about:blank");

  await model.script("chat", [{ text: "About the new topic." }], "A new topic");
  await model.script("chat", [{ text: "Back again." }], "During the outage");
  await server.start();
  await chat.open(id);

  await expect(chat.replies).toHaveText(["Noted.", "Back again."]);
  await expect(chat.ownMessages).toHaveText(["Before the outage", "During the outage"]);
  await page.getByRole("link", { name: "A new topic" }).click();
  await expect(chat.replies).toHaveText(["About the new topic."]);
  expect(await api.userMessages(id)).toHaveLength(2);
  expect(await api.conversations()).toHaveLength(2);
});

test("a message whose acknowledgement is lost is sent again, and stored once", async ({
  page,
  signedIn: chat,
  api,
}) => {
  await page.routeWebSocket(/\/ws\?/, (socket) => socket.close());
  const id = await api.newConversation();
  await page.goto(`/conversations/${id}`);
  const attempts: string[] = [];
  await page.route("**/messages", async (route) => {
    const response = await route.fetch();
    attempts.push(route.request().postData() ?? "");
    await (attempts.length === 1 ? route.abort() : route.fulfill({ response }));
  });

  await chat.send("Only once, please", { text: "Once." });

  await expect.poll(() => attempts.length).toBe(2);
  expect(attempts[1]).toBe(attempts[0]);
  await expect(chat.thread).not.toContainText("Not sent yet");
  await api.idle(id);
  expect(await api.userMessages(id)).toHaveLength(1);
});

test("a socket that drops twice in one reply shows each event once, in order", async ({
  page,
  signedIn: chat,
  api,
  model,
}) => {
  const drops: (() => Promise<void>)[] = [];
  await page.routeWebSocket(/\/ws\?/, (socket) => {
    const upstream = socket.connectToServer();
    drops.push(() => upstream.close().then(() => socket.close()));
  });
  await chat.open(await api.newConversation());
  const text = "Naïve 🦦 readers see this sentence exactly once, however often the line drops.";
  await chat.send("Go", call("list_tasks"), { text, hold: true });
  await expect(chat.replies).toContainText("Na");
  const begun = await chat.replies.innerText();

  for (const connections of [2, 3]) {
    await drops.at(-1)?.();
    await expect.poll(() => drops.length).toBe(connections);
    await expect(chat.connection).toHaveText("Live");
    await expect(chat.replies).toHaveText([begun]);
  }
  await model.release();

  await expect(chat.replies).toHaveText([text]);
  await expect(chat.button("Stop")).toBeHidden();
  await expect(chat.thread.locator("[data-seq]")).toHaveText(["Go", "List tasks", text]);
});

test("approval in words does not reach a revision that the page has not shown", async ({
  page,
  signedIn: chat,
  api,
  model,
  repo,
  seedPlan,
}) => {
  let deaf = false;
  await page.routeWebSocket(/\/ws\?/, (socket) => {
    socket.connectToServer().onMessage((frame) => {
      if (!deaf) socket.send(frame);
    });
  });
  const id = await seedPlan();
  await chat.open(id);
  const shown = (await api.events(id)).length;
  deaf = true;
  await model.script("chat", propose(JWT_PLAN));
  await api.say(id, "Use JWT");

  await chat.send("Looks good, let's do it", call("approve_plan"), { text: "Please read the new revision." });

  await expect
    .poll(async () => (await api.userMessages(id)).at(-1))
    .toMatchObject({ text: "Looks good, let's do it", seen_seq: shown });
  await api.idle(id);
  expect(await api.session(id)).toMatchObject({ status: "active", phase: "planning", revision: 2 });
  await chat.button("Approve").click();
  await chat.confirm("Approve anyway");
  await expect(chat.plan(1).getByRole("alert")).toContainText("Revision 1 is not the newest");
  await repo.expectUntouched();

  deaf = false;
  await expect(chat.plan(2), "the page notices that its socket has gone quiet").toBeVisible();
});

test("a message that the gateway timed out on is sent again", async ({ page, chat }) => {
  await chat.say("First", { text: "Noted." });
  await page.route("**/messages", (route) => route.fulfill({ status: 408 }), { times: 1 });

  await chat.say("Second", { text: "It arrived." });

  await expect(chat.thread).toContainText("It arrived.");
});
