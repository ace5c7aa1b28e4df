import { expect, type Locator } from "@playwright/test";

/** Presses twice on the spot where `button` is. `between` waits for the page to change under the pointer. */
export async function pressTwice(by: "mouse" | "finger", button: Locator, between: () => Promise<unknown>) {
  await button.scrollIntoViewIfNeeded();
  const box = await button.boundingBox();
  if (!box) throw new Error("The button is not on the page");
  const point = { x: box.x + box.width / 2, y: box.y + box.height / 2 };
  const browser = await button.page().context().newCDPSession(button.page());

  // The events bear their own times, so the presses are as close on a slow machine as on a fast one.
  const start = Date.now() / 1000;
  const press = async (clickCount: number, timestamp: number) => {
    if (by === "finger") {
      await browser.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [point], timestamp });
      await browser.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [], timestamp });
      return;
    }
    for (const type of ["mousePressed", "mouseReleased"] as const) {
      await browser.send("Input.dispatchMouseEvent", { type, ...point, button: "left", clickCount, timestamp });
    }
  };
  await press(1, start);
  await between();
  await press(2, start + 0.25);
  await browser.detach();
}

/** The focus is on `place` or inside it. */
export async function expectFocusWithin(place: Locator) {
  await expect(place.and(place.page().locator(":focus-within"))).toBeVisible();
}
