import { expect } from "@playwright/test";
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import path from "node:path";

const START_MS = 60_000;
const STOP_MS = 20_000;
const KEPT_CHARACTERS = 200_000;

export function binary(name: string): string {
  return path.resolve(process.env.PLANLOOP_BIN_DIR ?? path.join(import.meta.dirname, "../../../target/debug"), name);
}

/** A binary that runs in `home`, with no variable of this machine's but PATH. */
export class Program {
  /** The end of what it has printed, on both streams. */
  output = "";
  private stdout = "";
  private readonly child: ChildProcess;
  private readonly ended: Promise<unknown>;
  private running = true;

  constructor(name: string, args: string[], home: string, env: Record<string, string> = {}) {
    this.child = spawn(binary(name), args, { cwd: home, env: { PATH: process.env.PATH, HOME: home, ...env } });
    const keep = (text: string) => (this.output = (this.output + text).slice(-KEPT_CHARACTERS));
    this.child.stderr?.setEncoding("utf8").on("data", keep);
    this.child.stdout?.setEncoding("utf8").on("data", (text: string) => {
      keep(text);
      this.stdout = (this.stdout + text).slice(0, KEPT_CHARACTERS);
    });
    this.child.stdout?.on("close", () => (this.running = false));
    this.ended = once(this.child, "exit").catch((error: unknown) => keep(String(error)));
  }

  /** Waits for `pattern` on its standard output, and gives the first group. */
  async printed(pattern: RegExp): Promise<string> {
    const settled = () => pattern.test(this.stdout) || !this.running;
    await expect.poll(settled, { timeout: START_MS, intervals: [25], message: `waiting for ${pattern}` }).toBe(true);
    const found = pattern.exec(this.stdout)?.[1];
    if (!found) throw new Error(`${this.child.spawnfile} ended without printing ${pattern}:\n${this.output}`);
    return found;
  }

  async stop(signal: "SIGTERM" | "SIGKILL" = "SIGTERM") {
    this.child.kill(signal);
    const timer = setTimeout(() => this.child.kill("SIGKILL"), STOP_MS);
    await this.ended;
    clearTimeout(timer);
  }
}
