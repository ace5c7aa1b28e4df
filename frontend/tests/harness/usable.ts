import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";

/** No serious finding of axe, and nothing wider than the screen. */
export async function expectUsable(page: Page, screen: string) {
  await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
    .options({ resultTypes: ["violations"] })
    .analyze();
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  const findings = serious.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id}: ${node.html} ${node.failureSummary ?? ""}`),
  );
  expect.soft(findings, screen).toEqual([]);
  const overflowing = await page
    .locator("html, main, .page-header, .page-scroll, .thread-scroll, .tasks-panel, .modal-body")
    .evaluateAll((frames) =>
      frames.filter((frame) => frame.scrollWidth > frame.clientWidth).map((frame) => frame.getAttribute("class")),
    );
  expect.soft(overflowing, screen).toEqual([]);
}
