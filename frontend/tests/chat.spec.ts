import { expect, test } from "./harness/fixtures";
import { call, startPlanning } from "./harness/sample";
import { transcript } from "./harness/standins";

test("a reply streams as Markdown, with its code highlighted", async ({ chat, model }) => {
  const text =
    "Use a **guard**, like this one:\n\n```python\ndef guard():\n    return 1\n```\n\n| a | b |\n|-|-|\n| 1 | 2 |";
  await chat.send("Show me a guard", { text, hold: true });

  await expect(chat.replies).toHaveAttribute("aria-busy", "true");
  await expect(chat.replies).toContainText("Use");
  await expect(chat.replies).not.toContainText("return");
  await model.release();

  await expect(chat.replies.getByRole("cell")).toHaveText(["1", "2"]);
  await expect(chat.replies.getByRole("strong")).toHaveText("guard");
  await expect(chat.replies.locator(".hljs-keyword")).toHaveText(["def", "return"]);
  await expect(chat.button("Stop")).toBeHidden();
  await expect(chat.replies).toHaveCount(1);
});

test("Stop ends a reply, and Retry takes the turn up again", async ({ chat, api, model }) => {
  await chat.send("Tell me a story", { text: "Once upon a time there was a very long story.", hold: true });
  await expect(chat.replies).toContainText("Once");

  await chat.button("Stop").click();
  await expect(chat.thread).toContainText("You stopped the reply.");
  await model.script("chat", [{ text: "A short story." }]);
  await chat.button("Retry: the reply").click();

  await expect(chat.replies.last()).toHaveText("A short story.");
  await expect(chat.button("Retry: the reply")).toBeHidden();
  expect(await api.userMessages(chat.id)).toHaveLength(1);
});

test("a model's failure is shown with its cause and Retry", async ({ chat, model }) => {
  await chat.say("Hello", { status: 400, error: "Your credit balance is too low" });
  await expect(chat.thread.getByRole("alert")).toContainText("Your credit balance is too low");

  await model.script("chat", [{ text: "Hello again." }]);
  await chat.button("Retry: the reply").click();
  await expect(chat.replies).toHaveText(["Hello again."]);
});

test("Enter sends nothing while an input method is composing", async ({ page, chat, api, model }) => {
  const input = await page.context().newCDPSession(page);
  await chat.field.focus();
  await input.send("Input.imeSetComposition", { text: "にほん", selectionStart: 3, selectionEnd: 3 });
  await input.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 13 });
  await input.send("Input.insertText", { text: "日本" });
  // Safari's order: the composition has ended before the Enter that ended it is reported.
  await input.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 229 });
  await page.keyboard.press("Shift+Enter");
  await page.keyboard.type("second line");
  await expect(chat.field).toHaveValue("日本\nsecond line");

  await model.script("chat", [{ text: "Received." }]);
  await page.keyboard.press("Enter");

  await expect(chat.replies).toHaveText(["Received."]);
  expect(await api.userMessages(chat.id)).toMatchObject([{ text: "日本\nsecond line" }]);
});

test("HTML, script links and remote images stay text", async ({ page, chat, repo, standins }) => {
  const pixel = `${standins}/pixel.png`;
  const markup = [`<img src="${pixel}" onerror="alert(1)">`, "<script>alert(2)</script>", `![pixel](${pixel})`];
  const text = [...markup, "[click](javascript:alert(3))", `[safe](${standins}/docs)`].join("\n\n");
  await repo.push("main", { "README.md": text });
  const fetched: string[] = [];
  page.on("request", (request) => fetched.push(request.url()));
  const step = { description: text, files: [{ path: "README.md", action: "modify" as const }] };
  const plan = { title: "<b>Bold</b>", summary: text, steps: [step], risks: [text] };

  await chat.say(
    "<i>Hello</i>",
    startPlanning(repo.link),
    call("Read", { file_path: "README.md" }),
    call("propose_plan", plan),
    { text },
  );

  await expect(chat.replies.getByRole("link")).toHaveText(["safe"]);
  await expect(chat.replies).toContainText("click (javascript:alert(3))");
  await expect(chat.ownMessages).toHaveText(["<i>Hello</i>"]);
  await expect(chat.plan().getByRole("heading", { level: 2 })).toHaveText("<b>Bold</b>");
  await chat.tool("Read").getByText("README.md").click();
  for (const place of [chat.replies, chat.plan(), chat.tool("Read")]) {
    for (const piece of markup) await expect(place).toContainText(piece);
  }
  await chat.plan().getByRole("button", { name: "README.md" }).click();
  await expect(page.getByRole("dialog")).toContainText("<script>alert(2)</script>");
  await expect(page.locator("main, [role=dialog]").locator("img, script, [href^=javascript]")).toHaveCount(0);
  expect(fetched.filter((url) => url.startsWith(standins))).toEqual([]);
});

test("each conversation keeps its own draft through a reload", async ({ page, chat }) => {
  await chat.say("First", { text: "Yes?" });
  const { id } = chat;
  await chat.field.fill("Half a thought");
  await page.getByRole("link", { name: "New conversation" }).click();
  await expect(chat.field).toHaveValue("");
  await chat.field.fill("Another thought");

  await page.reload();
  await expect(chat.field).toHaveValue("Another thought");
  await chat.open(id);
  await expect(chat.field).toHaveValue("Half a thought");
});

test("a message that the server refuses says why, and can be edited", async ({ chat, api }) => {
  await chat.say("First", { text: "Yes?" });
  const tooLong = "word ".repeat(20_001).trim();
  await chat.send(tooLong);

  await expect(chat.thread.getByRole("alert")).toContainText(/not sent.*100,?000/);
  await chat.thread.getByRole("button", { name: "Edit" }).click();
  expect(await chat.field.inputValue()).toBe(tooLong);
  await expect(chat.ownMessages).toHaveCount(1);
  expect(await api.userMessages(chat.id)).toHaveLength(1);
});

test("conversations are titled, searched, renamed and deleted", async ({ page, chat, api }) => {
  const list = page.getByRole("navigation", { name: "Conversations" }).getByRole("link");
  await chat.say("Tell me about otters", { text: "They float." });
  await page.getByRole("link", { name: "New conversation" }).click();
  await chat.say("Tell me about herons", { text: "They wade." });
  await chat.say("And kingfishers?", { text: "They dive." });
  await expect(list).toHaveText(["Tell me about herons", "Tell me about otters"]);

  await page.getByRole("searchbox").fill("kingfishers");
  await expect(list).toHaveText(["Tell me about herons"]);
  await page.getByRole("searchbox").clear();

  await chat.button("Rename conversation").click();
  await page.getByRole("textbox", { name: "Title" }).fill("Birds");
  await chat.confirm("Rename");
  await expect(list).toHaveText(["Birds", "Tell me about otters"]);
  await expect(page).toHaveTitle("Birds · planloop");
  await expect(chat.button("Rename conversation")).toBeFocused();

  const { id } = chat;
  await chat.button("Delete conversation").click();
  await chat.confirm("Delete");
  await expect(list).toHaveText(["Tell me about otters"]);
  await expect(chat.field).toBeFocused();
  expect(await api.conversations()).toHaveLength(1);
  await page.goto(`/conversations/${id}`);
  await expect(page.getByRole("heading", { name: "There is no such conversation" })).toBeVisible();
});

test("a conversation shows its usage, and is summarised on request", async ({ page, chat, model }) => {
  await chat.say("Remember the number 4711", { text: "I will." });
  await chat.button("Usage and summary").click();
  await expect(page.getByRole("dialog")).toContainText(/Output tokens[1-9]/);

  await chat.confirm("Summarise the history");
  await expect.poll(async () => (await model.requests("summary")).map(transcript).join()).toContain("4711");
});

test("a long conversation opens at its end, loads the rest on demand, and Back returns to the place", async ({
  page,
  signedIn: chat,
  api,
  model,
  seedPlan,
}) => {
  const id = await seedPlan();
  const reads = { calls: Array.from({ length: 55 }, () => ({ name: "Read", input: { file_path: "README.md" } })) };
  await model.script("chat", [reads, reads, { text: "The last reply." }]);
  await api.say(id, "Read it again and again");

  await chat.open(id);
  await expect(chat.replies.last()).toBeInViewport();
  await expect(chat.replies).toHaveText(["The last reply."]);
  await expect(chat.ownMessages).toHaveCount(0);
  await chat.button("Show plan").click();
  await expect(chat.button("Approve"), "the open plan is in reach although its event is not loaded").toBeInViewport();

  const wasFirst = await chat.thread.locator("[data-seq]").first().getAttribute("data-seq");
  await chat.button("Load earlier messages").click();
  await expect(chat.ownMessages).toHaveCount(2);
  await expect(chat.tool("Read")).toHaveCount(111);
  await expect(chat.plan()).toHaveCount(1);
  await expect(chat.thread.locator(`[data-seq="${wasFirst ?? ""}"]`), "the reader keeps their place").toBeInViewport();
  await expect(chat.button("Load earlier messages")).toBeHidden();

  const awayAndBack = async () => {
    await page.getByRole("link", { name: "Inbox" }).click();
    await expect(chat.thread).toBeHidden();
    await page.goBack();
  };
  const early = chat.ownMessages.last();
  await early.evaluate((message) => message.scrollIntoView());
  const place = await early.boundingBox();
  await awayAndBack();
  await expect.poll(async () => (await early.boundingBox())?.y).toBeCloseTo(place?.y ?? NaN, -0.5);

  await chat.button("Go to the end").click();
  await expect(chat.thread).toBeFocused();
  await awayAndBack();
  await expect(chat.replies.last()).toBeInViewport();
});
