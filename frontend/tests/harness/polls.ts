import type { BrowserContext } from "@playwright/test";

const LONGEST_PAUSE_MS = 1_000;

/**
 * Has every page poll each second, so that a test does not sit out the ten seconds of a calm one. A page that has
 * stopped polling stays stopped. Not for a test that needs a page to stay behind the server.
 */
export async function hurryPolls(context: BrowserContext) {
  await context.addInitScript((longest) => {
    const repeat = window.setInterval.bind(window);
    Object.assign(window, { setInterval: (run: () => void, ms = 0) => repeat(run, Math.min(ms, longest)) });
  }, LONGEST_PAUSE_MS);
}
