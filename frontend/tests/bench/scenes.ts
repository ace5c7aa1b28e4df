import { expect, type Page } from "@playwright/test";
import { randomUUID } from "node:crypto";
import { body, byId } from "../../src/api/client";
import type { Api } from "../harness/api";
import type { Model } from "../harness/standins";
import { percentile, timeOpening, timeTyping, type Content } from "./measure";
import { PACED } from "./pacer";
import { CHANGED_FILES, LAST_LINES, LAST_REPLY, markdown } from "./seed";

const OPENINGS = 5;

// Finding an element by its role takes seconds of the page's own time when it is this large.
const COMPOSER = "textarea[aria-label=Message]";
const STEER_BOX = "textarea[aria-label='Tell the implementer']";
const EARLIER = ".thread > .stack > button";
const STREAMING = "article[aria-busy=true]";

export const HEADING = [
  "| Page | Usable after (median) | Its CPU | Key to paint: 95th percentile | Worst | CPU for each key |",
  "|---|---|---|---|---|---|",
];

/** Opens a signed-in browser whose cache is empty. */
export type NewPage = () => Promise<Page>;

const ms = (amount: number) => `${Math.round(amount).toLocaleString("en-US")} ms`;
const median = (values: number[]) => percentile(values, 0.5);

/** Opens it several times, and leaves the last page open. */
async function open(newPage: NewPage, url: string, content: Content) {
  let page = await newPage();
  const openings = [await timeOpening(page, url, content)];
  while (openings.length < OPENINGS) {
    await page.context().close();
    page = await newPage();
    openings.push(await timeOpening(page, url, content));
  }
  const cells = [median(openings.map((each) => each.ms)), median(openings.map((each) => each.cpuMs))].map(ms);
  return { page, cells };
}

async function typingRow(name: string, page: Page, field: string, opening = ["", ""]): Promise<string> {
  const { delays, cpuMs } = await timeTyping(page, field);
  const typing = [percentile(delays, 0.95), Math.max(...delays), cpuMs].map(ms);
  return `| ${[name, ...opening, ...typing].join(" | ")} |`;
}

async function loadEverything(page: Page) {
  const first = page.locator(".thread [data-seq]").first();
  while ((await page.locator(EARLIER).count()) > 0) {
    const before = await first.getAttribute("data-seq");
    await page.locator(EARLIER).click();
    await expect(first).not.toHaveAttribute("data-seq", before ?? "");
  }
  await page.locator("button[aria-label='Go to the end']").click();
}

export async function conversationRows(newPage: NewPage, api: Api, model: Model, id: string, name: string) {
  const content = { selector: "article[aria-label=Assistant] p:not(.verbatim)", text: LAST_REPLY };
  const { page, cells } = await open(newPage, `/conversations/${id}`, content);
  const rows = [await typingRow(name, page, COMPOSER, cells)];

  await loadEverything(page);
  rows.push(await typingRow("The same, with every earlier page loaded", page, COMPOSER));

  // The turn's reads come while the first keys are typed, and its reply outlasts the last.
  const read = { text: `${PACED} ${markdown(0)}`, calls: [{ name: "Read", input: { file_path: "README.md" } }] };
  const reply = { text: `${PACED}\n\n${Array.from({ length: 30 }, (_, index) => markdown(index)).join("")}` };
  await model.script("chat", [read, reply]);
  const message = { text: "Sum it all up", client_id: randomUUID() };
  await body(api.http.POST("/api/v1/conversations/{id}/messages", { ...byId(id), body: message }));
  await expect(page.locator(STREAMING)).toBeAttached();
  rows.push(await typingRow("The same, while a reply streams", page, COMPOSER));
  await expect(page.locator(STREAMING), "the reply outlasts the typing").toBeAttached();

  await body(api.http.POST("/api/v1/conversations/{id}/stop", byId(id)));
  await page.context().close();
  return rows;
}

async function taskRow(newPage: NewPage, url: string, content: Content, name: string) {
  const { page, cells } = await open(newPage, url, content);
  const row = await typingRow(name, page, STEER_BOX, cells);
  await page.context().close();
  return row;
}

export function logRow(newPage: NewPage, task: string, name: string) {
  return taskRow(newPage, `/tasks/${task}?tab=log`, { selector: ".run-log pre", text: LAST_LINES }, name);
}

export function diffRow(newPage: NewPage, task: string, name: string) {
  const content = { selector: `.file-diff:nth-of-type(${CHANGED_FILES})`, text: ".py" };
  return taskRow(newPage, `/tasks/${task}?tab=changes`, content, name);
}
