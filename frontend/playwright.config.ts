import { defineConfig } from "@playwright/test";
import { existsSync } from "node:fs";
import path from "node:path";

/** The headless shell takes much less processor time. Without any, Playwright uses the one that it installed itself. */
function findChromium(): string | undefined {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];
  const onPath = names.flatMap((name) => folders.map((folder) => path.join(folder, name))).find(existsSync);
  return process.env.CHROMIUM ?? onPath;
}

/**
 * A full Chromium loads its address bar's pop-ups for each new context, which costs every test more than a second of
 * processor time. The list takes the place of Playwright's own, so it repeats those that keep the browser off the
 * network and its pages predictable.
 */
const UNWANTED_FEATURES = [
  "WebUIOmniboxPopup",
  "WebUIOmniboxAimPopup",
  "AimEnabled",
  "DestroyProfileOnBrowserClose",
  "HttpsFirstBalancedModeAutoEnable",
  "HttpsUpgrades",
  "LensOverlay",
  "MediaRouter",
  "NetworkTimeServiceQuerying",
  "OptimizationHints",
  "PaintHolding",
  "PreconnectToSearch",
];

export default defineConfig({
  testDir: "tests",
  workers: 2,
  forbidOnly: Boolean(process.env.CI),
  timeout: 90_000,
  expect: { timeout: 20_000 },
  reporter: "list",
  use: {
    viewport: { width: 1280, height: 860 },
    locale: "en-US",
    actionTimeout: 20_000,
    screenshot: "only-on-failure",
    // With no graphics card, a spinner keeps a core busy for as long as a test waits.
    contextOptions: { reducedMotion: "reduce" },
    launchOptions: {
      executablePath: findChromium(),
      args: ["--disable-gpu", "--disable-quic", `--disable-features=${UNWANTED_FEATURES.join()}`],
    },
  },
});
