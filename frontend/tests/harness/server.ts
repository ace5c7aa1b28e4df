import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { Program } from "./program";

export function settingsFor(standins: string): Record<string, string> {
  return {
    PLANLOOP_MODEL: "anthropic/scripted",
    ANTHROPIC_API_KEY: "test-model-key",
    ANTHROPIC_BASE_URL: standins,
    GITHUB_TOKEN: "test-forge-token",
    GITHUB_API_URL: `${standins}/api/v3`,
    PLANLOOP_GIT_URL: standins,
    PLANLOOP_POLL_SECONDS: "1",
    PLANLOOP_CHECKS_WAIT_SECONDS: "1",
    PLANLOOP_RETRY_SECONDS: "0",
    PLANLOOP_RATE_LIMIT: "0",
    PLANLOOP_NOTIFY_HOSTS: "127.0.0.1",
  };
}

/** `planloop up`, with a private Postgres and Redis in a folder of its own. */
export class Server {
  url = "http://127.0.0.1:0";
  signInLink = "";
  private program: Program | undefined;
  private readonly home = mkdtempSync(path.join(tmpdir(), "planloop-"));
  private readonly dataDir = ["--data-dir", path.join(this.home, "data")];

  constructor(
    private settings: Record<string, string>,
    private readonly flags: string[] = [],
  ) {}

  get log(): string {
    return this.program?.output.replace(/#code=\S+/, "#code=…") ?? "";
  }

  /** Gives it this text as `PLANLOOP_CONFIG`, from its next start on. */
  configure(config: string): this {
    const file = path.join(this.home, "config.toml");
    writeFileSync(file, config);
    this.settings = { ...this.settings, PLANLOOP_CONFIG: file };
    return this;
  }

  /** Removes a repository from the cache, as an eviction would. */
  evict(repo: string) {
    rmSync(path.join(this.home, "data", "repos", `${repo}.git`), { recursive: true });
  }

  /** The first start picks a free port. Later ones take the same, so that open pages find the server again. */
  async start() {
    const args = ["up", "--listen", this.url.replace("http://", ""), ...this.dataDir, ...this.flags];
    this.program = new Program("planloop", args, this.home, this.settings);
    this.url = new URL(await this.program.printed(/Listening on (\S+)\n/)).origin;
    this.signInLink = await this.program.printed(/Sign in: (\S+)\n/);
  }

  async stop() {
    await this.program?.stop();
  }

  /** Runs `planloop token` with these arguments, and gives the one word that it prints. */
  async token(...args: string[]): Promise<string> {
    const program = new Program("planloop", ["token", ...args, ...this.dataDir], this.home, this.settings);
    return program.printed(/(\S+)\n/);
  }

  /** Keeps the server up for as long as `use` runs, then removes it with its data. */
  async during(use: (server: this) => Promise<void>) {
    try {
      await this.start();
      await use(this);
    } finally {
      await this.stop();
      rmSync(this.home, { recursive: true, force: true });
    }
  }
}
