import type { WebSocketRoute } from "@playwright/test";
import type { Frame } from "../src/api/types";
import { expect, test } from "./harness/fixtures";
import { call } from "./harness/sample";

const SOCKET = /\/ws\?/;

const after = (socket: WebSocketRoute) => Number(new URL(socket.url()).searchParams.get("after"));

test("an event that comes twice is shown once, and one that is skipped is asked for again", async ({
  page,
  signedIn: chat,
  api,
}) => {
  const asked: number[] = [];
  let skipped: number | undefined;
  await page.routeWebSocket(SOCKET, (socket) => {
    asked.push(after(socket));
    socket.connectToServer().onMessage((text) => {
      const frame = JSON.parse(String(text)) as Frame;
      if (frame.type === "tool_call" && skipped === undefined) {
        skipped = frame.seq;
        return;
      }
      socket.send(text);
      if ("seq" in frame) socket.send(text);
    });
  });
  await chat.open(await api.newConversation());

  await chat.say("Go", call("list_tasks"), { text: "There are none." });

  await expect(chat.thread.locator("[data-seq]")).toHaveText(["Go", "List tasks", "There are none."]);
  expect(asked).toEqual([0, (skipped ?? NaN) - 1]);
});

test("a socket that is always refused is given up, until the user reconnects", async ({
  page,
  signedIn: chat,
  api,
}) => {
  const longestPauseMs = 5_000;
  let refusing = true;
  let attempts = 0;
  await page.routeWebSocket(SOCKET, async (socket) => {
    attempts += 1;
    if (refusing) await socket.close();
    else socket.connectToServer();
  });
  // An hour of pauses is too long to wait out. The page's slower timers, such as its polls, keep their pace.
  await page.addInitScript((longest) => {
    const wait = window.setTimeout.bind(window);
    const hurry = (run: () => void, ms = 0) => wait(run, ms >= longest / 2 && ms < longest ? 0 : ms);
    Object.assign(window, { setTimeout: hurry });
  }, longestPauseMs);
  await page.goto(`/conversations/${await api.newConversation()}`);

  await expect(chat.connection).toHaveText("Reconnecting");
  await expect(chat.connection).toHaveText("Offline", { timeout: 60_000 });
  expect(attempts).toBe(720);

  refusing = false;
  await chat.button("Reconnect").click();
  await expect(chat.connection).toHaveText("Live");
  await chat.say("Still there?", { text: "Yes." });
  await expect(chat.replies).toHaveText(["Yes."]);
  expect(attempts).toBe(721);
});

test("a socket is replaced when the browser comes back online, and closed with its page", async ({
  page,
  signedIn: chat,
  api,
}) => {
  const sockets: { after: number; open: boolean }[] = [];
  await page.routeWebSocket(SOCKET, (socket) => {
    const seen = { after: after(socket), open: true };
    sockets.push(seen);
    const upstream = socket.connectToServer();
    socket.onClose(() => {
      seen.open = false;
      void upstream.close();
    });
  });
  await chat.open(await api.newConversation());
  await chat.say("Hello", { text: "Hello." });
  const newest = (await api.events(chat.id)).length;

  await page.evaluate(() => dispatchEvent(new Event("online")));
  await expect
    .poll(() => sockets)
    .toEqual([
      { after: 0, open: false },
      { after: newest, open: true },
    ]);

  await page.getByRole("link", { name: "Inbox" }).click();
  await expect.poll(() => sockets).toMatchObject([{ open: false }, { open: false }]);
});
