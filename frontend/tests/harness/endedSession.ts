import type { Page } from "@playwright/test";

/** Ends the session so that `act` is the first to find out: a refused poll would bring up the sign-in page before it. */
export async function endSessionBefore(page: Page, act: () => Promise<void>) {
  let release: (() => void) | undefined;
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/api/v1/me", (route) => released.then(() => route.continue()));
  await page.context().clearCookies();
  await act();
  release?.();
}
