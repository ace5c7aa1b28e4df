// tests/gitea/test_team.py runs this beside its Gitea and its planloop. The journey is no `.spec`, so `npm test` skips it.

import { defineConfig } from "@playwright/test";
import usual from "../../playwright.config";

const launch = usual.use?.launchOptions;
/** The provider's pages ask another site for a font. */
const LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1";

export default defineConfig(usual, {
  testDir: ".",
  testMatch: "journey.ts",
  timeout: 480_000,
  use: {
    baseURL: process.env.PLANLOOP_PUBLIC_URL,
    launchOptions: { ...launch, args: [...(launch?.args ?? []), LOOPBACK_ONLY] },
  },
});
