import { expect } from "@playwright/test";
import { randomUUID } from "node:crypto";
import createClient, { type Client } from "openapi-fetch";
import { body, byId } from "../../src/api/client";
import type { components, paths } from "../../src/api/schema";
import type { Queue, Session, ThreadEvent } from "../../src/api/types";

/** With its plan's text, unlike the app's. */
type Task = components["schemas"]["Task"];

/** The stored state, as one user sees it through the API. */
export class Api {
  readonly http: Client<paths>;

  constructor(
    baseUrl: string,
    readonly token: string,
  ) {
    this.http = createClient<paths>({ baseUrl, headers: { authorization: `Bearer ${token}` } });
  }

  async conversations() {
    return (await body(this.http.GET("/api/v1/conversations"))).items;
  }

  async newConversation(): Promise<string> {
    return (await body(this.http.POST("/api/v1/conversations", { body: {} }))).id;
  }

  /** Sends a message, and waits for the end of its turn. */
  async say(id: string, text: string) {
    const message = { text, client_id: randomUUID() };
    await body(this.http.POST("/api/v1/conversations/{id}/messages", { ...byId(id), body: message }));
    await this.idle(id);
  }

  async idle(id: string) {
    const busy = async () => (await body(this.http.GET("/api/v1/conversations/{id}", byId(id)))).busy;
    await expect.poll(busy, { intervals: [25, 50, 100], message: "the turn ends" }).toBe(false);
  }

  async events(id: string): Promise<ThreadEvent[]> {
    const params = { path: { id }, query: { after: 0 } };
    const page = await body(this.http.GET("/api/v1/conversations/{id}/events", { params }));
    expect(page.next, "the events fit one page").toBeFalsy();
    return page.items;
  }

  async userMessages(id: string) {
    return (await this.events(id)).filter((event) => event.type === "user_message");
  }

  async sessions(id: string): Promise<Session[]> {
    return (await body(this.http.GET("/api/v1/conversations/{id}/sessions", byId(id)))).items;
  }

  /** The conversation's only session. */
  async session(id: string): Promise<Session> {
    return only(await this.sessions(id));
  }

  async revision(id: string, revision: number) {
    return body(this.http.GET("/api/v1/sessions/{id}/revisions/{revision}", { params: { path: { id, revision } } }));
  }

  async tasks(): Promise<Task[]> {
    return (await body(this.http.GET("/api/v1/tasks"))).items;
  }

  /** The user's only task. */
  async task(): Promise<Task> {
    return only(await this.tasks());
  }

  async runs(task: string) {
    return (await body(this.http.GET("/api/v1/tasks/{id}/progress", byId(task)))).runs;
  }

  async followUp(task: string, text: string) {
    await body(this.http.POST("/api/v1/tasks/{id}/follow-up", { ...byId(task), body: { text } }));
  }

  /** Cancels every unfinished task. The server would otherwise poll their pull requests throughout all later tests. */
  async cancelTasks() {
    for (const { id, actions } of await this.tasks()) {
      // One that has ended meanwhile is refused, which is as good.
      if (actions.includes("cancel")) await this.http.POST("/api/v1/tasks/{id}/cancel", byId(id));
    }
  }

  async setQueue(queue: Queue, action: "pause" | "resume") {
    await body(this.http.POST(`/api/v1/admin/queues/{queue}/${action}`, { params: { path: { queue } } }));
  }

  /** Approves a conversation's plan, and gives the task once it has reached `status`. */
  async approve(conversation: string, status: Task["status"] = "ready_to_implement", agent?: string): Promise<Task> {
    const { id, revision } = await this.session(conversation);
    const approval = { revision: revision ?? 0, start: status !== "ready_to_implement", agent };
    await body(this.http.POST("/api/v1/sessions/{id}/approve", { ...byId(id), body: approval }));
    const tasks = async () => (await this.tasks()).filter((task) => task.session_id === id);
    await expect.poll(tasks, { intervals: [100] }).toMatchObject([{ status }]);
    return only(await tasks());
  }
}

export function only<T>(items: T[]): T {
  expect(items).toHaveLength(1);
  return items[0] as T;
}
