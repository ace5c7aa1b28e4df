import { expect } from "@playwright/test";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import type { Queue } from "../../src/api/types";
import { Api } from "./api";
import { Program } from "./program";

const ADMIN_TOKEN = "test-admin-token";

/** `planloop gateway` with stores of its own, and no worker but those that a test starts. */
export class Deployment {
  url = "";
  redis: Program | undefined;
  private readonly programs: Program[] = [];
  private readonly home = mkdtempSync(path.join(tmpdir(), "planloop-"));

  constructor(private readonly settings: Record<string, string>) {}

  get admin(): Api {
    return new Api(this.url, ADMIN_TOKEN);
  }

  async start() {
    // The one command that keeps a private Postgres running without a worker.
    this.run("planloop", ["mcp", "--data-dir", this.home]);
    const options = ["--port", "0", "--unixsocket", `${this.home}/redis.sock`, "--save", ""];
    this.redis = this.run("/usr/bin/env", ["redis-server", ...options]);
    const startGateway = async () => {
      this.url = new URL(await this.role("gateway", "--listen", "127.0.0.1:0").printed(/Listening on (\S+)\n/)).origin;
    };
    await expect(startGateway, "the stores come up").toPass({ timeout: 60_000, intervals: [250] });
  }

  async worker(...queues: Queue[]): Promise<Program> {
    const worker = this.role("worker", "--queues", queues.join(), "--runner-gateway-url", this.url);
    await worker.printed(/Working on (.+)\n/);
    return worker;
  }

  async stop() {
    for (const program of this.programs.toReversed()) await program.stop();
    rmSync(this.home, { recursive: true, force: true });
  }

  private role(...args: string[]): Program {
    return this.run("planloop", [...args, "--data-dir", this.home], {
      ...this.settings,
      PLANLOOP_ADMIN_TOKEN: ADMIN_TOKEN,
      DATABASE_URL: `postgres:///postgres?user=planloop&sslmode=disable&host=${this.home}/postgres`,
      REDIS_URL: `redis+unix://${this.home}/redis.sock`,
    });
  }

  private run(name: string, args: string[], env?: Record<string, string>): Program {
    const program = new Program(name, args, this.home, env);
    this.programs.push(program);
    return program;
  }
}
