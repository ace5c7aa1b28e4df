import { Bot, ChevronDown } from "lucide-react";
import { kindAndModel } from "./describe";
import type { AgentChoice } from "./useAgentChoice";

/** Shows nothing where there is no choice. */
export function AgentPicker({ choice: { agents, chosen, pick } }: { choice: AgentChoice }) {
  if (agents.length < 2 || !chosen) return null;
  return (
    <div className="agent-picker">
      <Bot />
      {/* A closed select cuts its text off, so it lies unseen over a copy that can wrap. */}
      <p aria-hidden>
        <b>{chosen.name}</b> <span className="muted">{kindAndModel(chosen)}</span>
      </p>
      <ChevronDown />
      <select
        aria-label="Agent"
        title="The agent that implements the plan"
        value={chosen.name}
        onChange={(event) => pick(event.target.value)}
      >
        {agents.map((agent) => (
          <option key={agent.name} value={agent.name}>
            {agent.name} · {kindAndModel(agent)}
          </option>
        ))}
      </select>
    </div>
  );
}
