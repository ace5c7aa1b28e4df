import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";

async function axeFindings(page: Page): Promise<string[]> {
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
    .options({ resultTypes: ["violations"] })
    .analyze();
  return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary ?? ""}`));
}

/** The names that more than one button has, as a screen reader hears them. */
async function sharedButtonNames(page: Page): Promise<string[]> {
  const tree = await page.locator("body").ariaSnapshot();
  const names = Array.from(tree.matchAll(/^ *- '?button "((?:[^"\\]|\\.)*)"/gm), (match) => match[1] ?? "");
  return names.filter((name, index) => names.indexOf(name) < index);
}

function overflowingFrames(page: Page) {
  return page
    .locator("html, main, .page-header, .page-scroll, .thread-scroll, .tasks-panel, .modal-body")
    .evaluateAll((frames) =>
      frames.filter((frame) => frame.scrollWidth > frame.clientWidth).map((frame) => frame.getAttribute("class")),
    );
}

/** No finding of axe, no two buttons of one name, and nothing wider than the screen. */
export async function expectUsable(page: Page, screen: string) {
  await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
  expect.soft(await axeFindings(page), screen).toEqual([]);
  expect.soft(await sharedButtonNames(page), `buttons of one name: ${screen}`).toEqual([]);
  expect.soft(await overflowingFrames(page), screen).toEqual([]);
}
