// Every figure is taken inside the page, by the browser's own clocks.

import type { Page } from "@playwright/test";
import { setTimeout as sleep } from "node:timers/promises";

/** A page has settled once its main thread has had no task of over 50 ms for this long. */
const QUIET_MS = 1_000;
const PATIENCE_MS = 60_000;
const KEY_INTERVAL_MS = 80;
const TYPED = "the quick brown fox jumps over the lazy dog while we wait ".repeat(3).slice(0, 150);
/** The Event Timing API reports nothing faster. */
export const FASTEST_KEY_MS = 16;

/** The page shows its content once the last element that matches `selector` holds `text`. */
export interface Content {
  selector: string;
  text: string;
}

interface Probes {
  usableAt: Promise<number>;
  keyDelays: Map<number, number>;
}

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? NaN;
}

/** Gives a function that tells how much processor time the page's main thread has used since. */
async function cpuClock(page: Page): Promise<() => Promise<number>> {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const read = async () => {
    const { metrics } = await session.send("Performance.getMetrics");
    return (metrics.find(({ name }) => name === "TaskDuration")?.value ?? NaN) * 1_000;
  };
  const start = await read();
  return async () => (await read()) - start;
}

function watchOpening({ selector, text, quietMs, patienceMs }: Content & { quietMs: number; patienceMs: number }) {
  let busyUntil = 0;
  new PerformanceObserver((tasks) => {
    for (const { startTime, duration } of tasks.getEntries()) busyUntil = Math.max(busyUntil, startTime + duration);
  }).observe({ type: "longtask" });

  const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
  const until = async (isMet: () => boolean | undefined, wait: () => Promise<unknown>) => {
    do {
      if (performance.now() > patienceMs) throw new Error(`The page has not settled with ${text} in ${selector}`);
      await wait();
    } while (!isMet());
  };
  const usable = async () => {
    const isShown = () => [...document.querySelectorAll(selector)].at(-1)?.textContent.includes(text);
    await until(isShown, () => new Promise(requestAnimationFrame));
    // The next task follows that frame's layout and paint.
    await pause(0);
    busyUntil = Math.max(busyUntil, performance.now());
    await until(
      () => performance.now() > busyUntil + quietMs,
      () => pause(100),
    );
    return busyUntil;
  };
  Object.assign(window, { usableAt: usable() });
}

/** From the start of navigation until the content is painted and the last long task has ended. */
export async function timeOpening(page: Page, url: string, content: Content) {
  await page.addInitScript(watchOpening, { ...content, quietMs: QUIET_MS, patienceMs: PATIENCE_MS });
  const cpu = await cpuClock(page);
  await page.goto(url, { waitUntil: "commit" });
  const ms = await page.evaluate(() => (window as unknown as Probes).usableAt);
  return { ms, cpuMs: await cpu() };
}

function watchKeys(durationThreshold: number) {
  const keyDelays = new Map<number, number>();
  const options = { type: "event", durationThreshold };
  new PerformanceObserver((events) => {
    for (const { interactionId, duration } of events.getEntries() as (PerformanceEntry & { interactionId: number })[]) {
      if (interactionId) keyDelays.set(interactionId, Math.max(duration, keyDelays.get(interactionId) ?? 0));
    }
  }).observe(options);
  Object.assign(window, { keyDelays });
}

/** Types into a field, and gives each key's delay until the next paint. */
export async function timeTyping(page: Page, selector: string) {
  const field = page.locator(selector);
  await field.fill("");
  await sleep(QUIET_MS);
  await page.evaluate(watchKeys, FASTEST_KEY_MS);
  const cpu = await cpuClock(page);

  // Like a person, this does not wait for the page before the next key.
  const presses: Promise<void>[] = [];
  for (const key of TYPED) {
    presses.push(page.keyboard.press(key));
    await sleep(KEY_INTERVAL_MS);
  }
  await Promise.all(presses);
  const cpuMs = (await cpu()) / TYPED.length;

  await sleep(QUIET_MS);
  if ((await field.inputValue()) !== TYPED) throw new Error(`${selector} does not hold what was typed`);
  const slow = await page.evaluate(() => [...(window as unknown as Probes).keyDelays.values()]);
  const fast = Array.from({ length: TYPED.length - slow.length }, () => FASTEST_KEY_MS);
  return { delays: [...slow, ...fast], cpuMs };
}
