// Clients for the control routes of the scripted model and the stand-in forge.

import { expect } from "@playwright/test";

type Role = "chat" | "runner" | "judge" | "summary" | "doctor";

export interface Reply {
  text?: string;
  calls?: { name: string; input: object }[];
  status?: number;
  error?: string;
  headers?: Record<string, string>;
  /** Pauses after the first piece of text, until `Model.release`. */
  hold?: true;
  /** Breaks off after the text. */
  fault?: "cut";
}

export interface ModelRequest {
  role: Role;
  system: string;
  tools: string[];
  messages: {
    role: "user" | "assistant";
    text: string;
    images: { media_type: string; bytes: number; sha256: string }[];
    calls: { id: string; name: string; input: unknown }[];
    results: { id: string; text: string; is_error: boolean }[];
  }[];
  /** The request as it was sent. */
  body: { model: string; tool_choice?: { type: string } };
  refused: string | null;
}

interface Issue {
  number: number;
  title: string;
  body: string;
  state: "open" | "closed";
  comments: { author: string; body: string }[];
  pull: {
    head: string;
    base: string;
    draft: boolean;
    merged: boolean;
    merge: { method: string; head: string } | null;
  } | null;
}

interface ForgeRequest {
  method: string;
  path: string;
  status: number;
}

async function control<T>(base: string, route: string, body?: object, method = body ? "POST" : "GET"): Promise<T> {
  const response = await fetch(`${base}/_control/${route}`, {
    method,
    headers: { "content-type": "application/json" },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(20_000),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${route} answered ${response.status}: ${text}`);
  return (text ? JSON.parse(text) : undefined) as T;
}

/** Everything that a request showed the model, apart from the system prompt. */
export function transcript({ messages }: Pick<ModelRequest, "messages">): string {
  const parts = messages.flatMap(({ text, calls, results }) => [
    text,
    ...calls.map(({ input }) => JSON.stringify(input)),
    ...results.map((result) => result.text),
  ]);
  return parts.join("\n");
}

export class Model {
  private constructor(private readonly url: string) {}

  /** The model, once it has forgotten the requests of earlier tests, and the replies that they left unused. */
  static async fromNow(url: string): Promise<Model> {
    await control(url, "model/script", undefined, "DELETE");
    await control(url, "model/requests", undefined, "DELETE");
    return new Model(url);
  }

  /** Queues replies, for requests that contain `when`. */
  async script(role: Role, replies: Reply[], when?: string) {
    await control(this.url, "model/script", { role, replies, when });
  }

  async release() {
    await control(this.url, "model/release", {});
  }

  /** Has it refuse images for as long as `use` runs. Those refusals are expected, and are then forgotten. */
  async withoutVision(use: () => Promise<void>) {
    await control(this.url, "model/vision", { sees: false });
    await use();
    await control(this.url, "model/vision", { sees: true });
    await control(this.url, "model/requests", undefined, "DELETE");
  }

  async requests(role?: Role): Promise<ModelRequest[]> {
    const all = await control<ModelRequest[]>(this.url, "model/requests");
    return all.filter((request) => !role || request.role === role);
  }

  async lastRequest(role: Role = "chat"): Promise<ModelRequest> {
    const last = (await this.requests(role)).at(-1);
    if (!last) throw new Error(`The model has had no ${role} request`);
    return last;
  }

  /** The user's messages in the latest request of the chat, with planloop's notes. */
  async heard(): Promise<string[]> {
    const { messages } = await this.lastRequest();
    return messages.filter(({ role, text }) => role === "user" && text).map(({ text }) => text);
  }

  /** What the model was told in answer to its latest call of a tool. */
  async resultOf(tool: string, role: Role = "chat") {
    const { messages } = await this.lastRequest(role);
    const call = messages.flatMap((message) => message.calls).findLast(({ name }) => name === tool);
    const result = messages.flatMap((message) => message.results).findLast(({ id }) => id === call?.id);
    if (!result) throw new Error(`The model has had no result of ${tool}`);
    return result;
  }
}

/** One repository on the stand-in forge. */
export class Repo {
  /** As a user would paste it. Nothing is sent there: git and the API are pointed at the stand-in. */
  readonly link: string;

  constructor(
    private readonly url: string,
    readonly name: string,
  ) {
    this.link = `https://github.com/${name}`;
  }

  async create(files?: Record<string, string>): Promise<this> {
    await control(this.url, "forge/repos", { name: this.name, files });
    return this;
  }

  /** Changes the repository or its pull request, as someone else would. */
  async act(route: "checks" | "reviews" | "pull" | "close" | "comments" | "settings", details: object) {
    await control(this.url, `forge/${route}`, { repo: this.name, ...details });
  }

  /** Commits to a branch, as someone else would. Gives the commit. */
  async push(branch: string, files: Record<string, string>, by?: { author: string; message: string }): Promise<string> {
    return (await control<{ commit: string }>(this.url, "forge/commit", { repo: this.name, branch, files, ...by }))
      .commit;
  }

  /** Opens an issue, as a person would. */
  async openIssue(issue: { author: string; title: string; body: string }) {
    return control<{ number: number; url: string }>(this.url, "forge/issues", { repo: this.name, ...issue });
  }

  /** Answers the next request to a path under this repository with a rate limit. */
  async limitRate(method: string, path: string, seconds: number) {
    const refusal = { status: 429, message: "API rate limit exceeded", headers: { "retry-after": String(seconds) } };
    await control(this.url, "forge/faults", { method, path: `${this.name}/${path}`, times: 1, ...refusal });
  }

  /** Makes the next `times` requests to a path under this repository fail. */
  async fail(method: string, path: string, status: number, message: string, times = 1) {
    await control(this.url, "forge/faults", { method, path: `${this.name}/${path}`, status, message, times });
  }

  /** Has the forge take a minute to say who its token is, on every repository. */
  async hangIdentity() {
    await control(this.url, "forge/faults", { method: "GET", path: "/user", times: 10, delay_ms: 60_000 });
  }

  async recover() {
    await control(this.url, "forge/faults", undefined, "DELETE");
  }

  async issues(): Promise<Issue[]> {
    return (await this.issuesAndPulls()).filter((issue) => !issue.pull);
  }

  async pulls(): Promise<Issue[]> {
    return (await this.issuesAndPulls()).filter((issue) => issue.pull);
  }

  /** The API requests about it. */
  async requests(): Promise<ForgeRequest[]> {
    const all = await control<ForgeRequest[]>(this.url, "forge/requests");
    return all.filter(({ path }) => `${path}/`.includes(`/${this.name}/`));
  }

  /** Those that tried to change it. */
  async writes(): Promise<ForgeRequest[]> {
    return (await this.requests()).filter(({ method }) => method !== "GET");
  }

  async expectUntouched() {
    expect(await this.writes()).toEqual([]);
    expect(await this.issuesAndPulls()).toEqual([]);
  }

  private async issuesAndPulls(): Promise<Issue[]> {
    return (await control<{ issues: Issue[] }>(this.url, `forge/repos/${this.name}`)).issues;
  }
}
