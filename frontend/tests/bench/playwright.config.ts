// `npm run bench`. The benchmark is no `.spec`, so `npm test` skips it.

import { defineConfig } from "@playwright/test";
import usual from "../../playwright.config";

const launch = usual.use?.launchOptions;
/** The tests' own guard passes every request through Playwright, which would be measured too. */
const LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";

export default defineConfig(usual, {
  testDir: ".",
  testMatch: "bench.ts",
  outputDir: "../../test-results/bench",
  workers: 1,
  timeout: 1_200_000,
  expect: { timeout: 120_000 },
  use: { actionTimeout: 120_000, launchOptions: { ...launch, args: [...(launch?.args ?? []), LOOPBACK_ONLY] } },
});
