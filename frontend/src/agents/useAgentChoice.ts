import { create } from "zustand";
import type { Agent } from "../api/types";
import { useAgents } from "./agentsQuery";

/** By session or task, so that all of its buttons agree, and a pick outlasts a new revision of the plan. */
const usePicks = create<Record<string, { name: string; insteadOf?: string } | undefined>>(() => ({}));

export interface AgentChoice {
  agents: Agent[];
  chosen: Agent | undefined;
  /** The name to send, unless the server would take that agent anyway. */
  change: string | undefined;
  pick: (name: string) => void;
}

/** Who is to implement a session or a task: the user's pick, else its own agent, else the default. */
export function useAgentChoice(subject: { id: string; agent?: string } | undefined): AgentChoice {
  const agents = useAgents();
  const picked = usePicks((picks) => subject && picks[subject.id]);
  const named = (wanted: string | undefined) => agents.find(({ name }) => name === wanted);

  // A pick is spent once the subject's agent has changed, here or elsewhere.
  const standing = picked?.insteadOf === subject?.agent ? picked?.name : undefined;
  const chosen = named(standing) ?? named(subject?.agent) ?? agents.find((agent) => agent.default);
  return {
    agents,
    chosen,
    change: chosen?.name === subject?.agent ? undefined : chosen?.name,
    pick: (name) => {
      if (subject) usePicks.setState({ [subject.id]: { name, insteadOf: subject.agent } });
    },
  };
}
