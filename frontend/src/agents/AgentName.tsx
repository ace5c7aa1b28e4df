import { Bot } from "lucide-react";
import { useAgents } from "./agentsQuery";
import { BUILTIN } from "./describe";

/** A task's agent, in a line of other facts. Left out where it could be no other. */
export function AgentName({ name }: { name: string }) {
  if (useAgents().length < 2 && name === BUILTIN) return null;
  return (
    <span className="agent-name">
      <Bot role="img" aria-label="Agent" />
      {name}
    </span>
  );
}
