import type { Agent } from "../api/types";

/** The agent that every installation has, and the only one that older releases had. */
export const BUILTIN = "builtin";

const KINDS: Record<Agent["kind"], string> = {
  builtin: "Built-in",
  "claude-code": "Claude Code",
  codex: "Codex",
  opencode: "opencode",
  acp: "ACP agent",
};

/** What stands behind an agent's name, such as "Codex on openai-responses/gpt-6". */
export function kindAndModel({ kind, model_id }: Pick<Agent, "kind" | "model_id">): string {
  return `${KINDS[kind]} on ${model_id}`;
}
