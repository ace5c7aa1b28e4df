import { expect, type Locator, type Page } from "@playwright/test";
import type { Api } from "./api";
import type { Model, Reply } from "./standins";

const CONVERSATION = /\/conversations\/([0-9a-f-]{36})$/;

/** The chat, as its user works it. */
export class Chat {
  readonly field: Locator;
  readonly thread: Locator;
  readonly replies: Locator;
  readonly ownMessages: Locator;
  readonly session: Locator;
  readonly tasks: Locator;
  readonly connection: Locator;

  constructor(
    private readonly page: Page,
    private readonly api: Api,
    private readonly model: Model,
  ) {
    this.field = page.getByRole("textbox", { name: "Message" });
    this.thread = page.getByRole("log", { name: "Thread" });
    this.replies = page.getByRole("article", { name: "Assistant" });
    this.ownMessages = page.getByRole("article", { name: "You", exact: true });
    this.session = page.getByRole("region", { name: "Planning session" });
    this.tasks = page.getByRole("region", { name: "Tasks" });
    this.connection = page.getByRole("status", { name: "Connection" });
  }

  /** The id of the open conversation. */
  get id(): string {
    const id = CONVERSATION.exec(this.page.url())?.[1];
    if (!id) throw new Error(`No conversation is open at ${this.page.url()}`);
    return id;
  }

  async open(id?: string) {
    await this.page.goto(id ? `/conversations/${id}` : "/");
    await (id ? expect(this.connection).toHaveText("Live") : expect(this.field).toBeVisible());
  }

  plan(revision = 1): Locator {
    return this.page.getByRole("article", { name: `Plan, revision ${revision}`, exact: true });
  }

  tool(name: string): Locator {
    return this.thread.getByRole("group", { name: `Tool ${name}` });
  }

  /** A button on the page, by its whole name. */
  button(name: string): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** Types a message and presses Enter. The model will answer it with `replies`. */
  async send(text: string, ...replies: Reply[]) {
    if (replies.length > 0) await this.model.script("chat", replies);
    await this.field.fill(text);
    await this.field.press("Enter");
  }

  /** Sends a message, and waits until its turn has ended and the page shows that. */
  async say(text: string, ...replies: Reply[]) {
    await this.send(text, ...replies);
    await this.page.waitForURL(CONVERSATION);
    const stored = this.thread.locator("[data-type=user_message]").last();
    await expect(stored).toContainText(text);
    await this.api.idle(this.id);
    await expect(this.button("Stop")).toBeHidden();
  }

  /** Approves in words. The model is scripted to call the tool; the consent check is left to judge them. */
  async approveInWords(reply = "The issue is filed.") {
    await this.say("Looks good, let's do it", { calls: [{ name: "approve_plan", input: {} }] }, { text: reply });
  }

  /** Presses the button that goes through with what a dialog asks about. */
  async confirm(name: string) {
    await this.page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
  }
}
