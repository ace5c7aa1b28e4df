import type { Page } from "@playwright/test";
import { body } from "../../src/api/client";
import type { Api } from "../harness/api";
import { Chat } from "../harness/chat";
import { test as base, expect, signIn } from "../harness/fixtures";
import { watchForMisconduct } from "../harness/watch";

interface Colleague {
  name: string;
  api: Api;
  page: Page;
  chat: Chat;
}

export async function nameOf(api: Api): Promise<string> {
  return (await body(api.http.GET("/api/v1/me"))).user.name;
}

export const test = base.extend<{ otherPage: Page; colleague: Colleague }>({
  /** A second browser, on the same kind of screen, that is not signed in. */
  otherPage: async ({ browser }, use) => {
    const context = await browser.newContext();
    const misconduct = await watchForMisconduct(context);
    await use(await context.newPage());
    await context.close();
    expect(misconduct).toEqual([]);
  },
  colleague: async ({ otherPage: page, server, model, newUser }, use) => {
    const api = await newUser();
    await signIn(page.context(), server, api.token);
    await use({ name: await nameOf(api), api, page, chat: new Chat(page, api, model) });
  },
});
