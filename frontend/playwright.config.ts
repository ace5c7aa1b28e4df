import { defineConfig } from "@playwright/test";
import { existsSync } from "node:fs";
import path from "node:path";

/** Without one, Playwright uses the browser that it installed itself. */
function findChromium(): string | undefined {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const onPath = names.flatMap((name) => folders.map((folder) => path.join(folder, name))).find(existsSync);
  return process.env.CHROMIUM ?? onPath;
}

export default defineConfig({
  testDir: "tests",
  workers: 1,
  forbidOnly: Boolean(process.env.CI),
  timeout: 90_000,
  expect: { timeout: 20_000 },
  reporter: "list",
  use: {
    viewport: { width: 1280, height: 860 },
    locale: "en-US",
    actionTimeout: 20_000,
    screenshot: "only-on-failure",
    launchOptions: { executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] },
  },
});
