import type { Page } from "@playwright/test";
import { execFile } from "node:child_process";
import { tmpdir } from "node:os";
import { promisify } from "node:util";

/** Runs the command that the sign-in page shows, in a shell that has none of the server's settings. Gives the link. */
export async function runShownCommand(page: Page): Promise<string> {
  const command = await page.getByRole("region", { name: "Get a sign-in link" }).locator("pre").innerText();
  const options = { cwd: tmpdir(), env: { PATH: process.env.PATH }, timeout: 30_000 };
  return (await promisify(execFile)("sh", ["-c", command], options)).stdout.trim();
}
