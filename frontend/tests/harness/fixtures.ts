// One server and one set of stand-ins for each worker. Each test has a new user and new repositories on them.

import { test as base, expect, type BrowserContext } from "@playwright/test";
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import type { Plan } from "../../src/api/types";
import { Api } from "./api";
import { Chat } from "./chat";
import { Program } from "./program";
import { FILES, planning } from "./sample";
import { Server, settingsFor } from "./server";
import { Model, Repo } from "./standins";
import { watchForMisconduct } from "./watch";

export { expect };

interface ForWorker {
  /** The URL of the stand-ins. */
  standins: string;
  /** The text of `PLANLOOP_CONFIG`. The tests that set it get a server of their own. */
  config: string | undefined;
  server: Server;
}

interface ForTest {
  role: "member" | "admin";
  newUser: () => Promise<Api>;
  api: Api;
  model: Model;
  /** Creates a repository that holds the sample's files. */
  newRepo: () => Promise<Repo>;
  repo: Repo;
  /** Makes a conversation whose plan waits for approval, without the browser. Gives its id. */
  seedPlan: (on?: Repo, plan?: Plan) => Promise<string>;
  /** The chat of a signed-in browser, on a new conversation. */
  chat: Chat;
  /** The same, on a conversation whose plan waits for approval. */
  planned: Chat;
  /** A signed-in browser that has opened nothing yet. */
  signedIn: Chat;
}

const unique = (stem: string) => `${stem}-${randomBytes(3).toString("hex")}`;

export async function signIn(context: BrowserContext, { url }: { url: string }, token: string) {
  const response = await context.request.post(`${url}/api/v1/sign-in`, { data: { token }, headers: { origin: url } });
  expect(response.status()).toBe(204);
}

export const test = base.extend<ForTest, ForWorker>({
  standins: [
    async ({}, use) => {
      const home = mkdtempSync(path.join(tmpdir(), "planloop-standins-"));
      const program = new Program("planloop-standins", [home], home);
      try {
        await use(await program.printed(/(http:\S+)\n/));
      } finally {
        await program.stop();
        rmSync(home, { recursive: true, force: true });
      }
    },
    { scope: "worker" },
  ],
  config: [undefined, { scope: "worker", option: true }],
  server: [
    ({ standins, config }, use) => {
      const server = new Server(settingsFor(standins));
      if (config) server.configure(config);
      return server.during(use);
    },
    { scope: "worker", timeout: 120_000 },
  ],
  baseURL: async ({ server }, use, info) => {
    await use(server.url);
    if (info.status !== info.expectedStatus) await info.attach("server log", { body: server.log.slice(-4_000) });
  },
  context: async ({ context }, use) => {
    const misconduct = await watchForMisconduct(context);
    await use(context);
    expect(misconduct).toEqual([]);
  },

  role: ["member", { option: true }],
  newUser: async ({ server, role }, use) => {
    const users: Api[] = [];
    await use(async () => {
      const token = await server.token("create", unique(role), ...(role === "admin" ? ["--admin"] : []));
      const user = new Api(server.url, token);
      users.push(user);
      return user;
    });
    for (const user of users) await user.cancelTasks();
  },
  api: async ({ newUser }, use) => use(await newUser()),
  model: async ({ standins }, use) => {
    const model = await Model.fromNow(standins);
    await use(model);
    const refusals = (await model.requests()).flatMap(({ refused }) => refused ?? []);
    expect(refusals, "the model API accepts every request").toEqual([]);
  },
  newRepo: ({ standins }, use) => use(() => new Repo(standins, unique("test/repo")).create(FILES)),
  repo: async ({ newRepo }, use) => use(await newRepo()),
  seedPlan: ({ api, model, repo }, use) =>
    use(async (on = repo, plan) => {
      const id = await api.newConversation();
      await model.script("chat", planning(on.link, plan));
      await api.say(id, `Add user authentication to ${on.link}`);
      return id;
    }),

  signedIn: async ({ page, server, api, model }, use) => {
    await signIn(page.context(), server, api.token);
    await use(new Chat(page, api, model));
  },
  chat: async ({ signedIn }, use) => {
    await signedIn.open();
    await use(signedIn);
  },
  planned: async ({ signedIn, seedPlan }, use) => {
    await signedIn.open(await seedPlan());
    await expect(signedIn.plan()).toContainText("Waiting for you");
    await use(signedIn);
  },
});
