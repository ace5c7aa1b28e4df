import type { Proof, ProvedCommand, Task } from "../api/types";
import { shortCommit } from "../text/format";
import { InlineCode } from "../text/InlineCode";
import { Mark } from "../ui/Badge";
import { Section } from "../ui/Page";
import { CommandOutput } from "./CommandOutput";
import { exitLook, proofLook } from "./looks";
import { isFinished } from "./standing";

function hasFailure({ setup, commands }: Proof): boolean {
  return setup != null || commands.some(({ exit_code }) => exit_code !== 0);
}

function pendingText(task: Task, proof: Proof): string {
  if (isFinished(task)) return "The task ended before the proof did.";
  if (task.status === "implementing") return "It waits for the run, which may replace this commit.";
  if (hasFailure(proof))
    return "It fails on this commit. The base is tried next, to see whether the change is at fault.";
  return "A fresh sandbox, with no model, runs the set-up and the verify commands on this commit.";
}

function explanation(task: Task, proof: Proof): string {
  switch (proof.state) {
    case "pending":
      return pendingText(task, proof);
    case "passed":
      return "Every command passed on a fresh checkout, in a sandbox with no model.";
    case "failed":
      return proof.error
        ? "The sandbox gave no result, so this says nothing of the change, and starts no repair."
        : "This is from a fresh checkout, which has no ignored file and nothing that a run installed by hand.";
    case "fails_on_base":
      return `What fails here does not pass on \`${task.base_branch}\` either, so no repair is started.`;
  }
}

function exits({ exit_code, base_exit_code }: ProvedCommand, { state }: Proof): string {
  const own = exit_code == null ? "Timed out or was killed" : `Exit status ${exit_code}`;
  if (base_exit_code != null) return `${own} · on the base: ${base_exit_code}`;
  return exit_code === 0 || state === "pending" ? own : `${own} · on the base: no result`;
}

function Command({ result, proof }: { result: ProvedCommand; proof: Proof }) {
  return (
    <li className="list-row top">
      <Mark {...exitLook(result.exit_code)} />
      <div className="grow stack tight">
        <div>
          {result === proof.setup ? (
            "The set-up failed, so no command was run"
          ) : (
            <code className="verbatim">{result.command}</code>
          )}
          <p className="muted small">{exits(result, proof)}</p>
        </div>
        <CommandOutput output={result.output} of={`${result.command}, in the proof`} />
      </div>
    </li>
  );
}

export function ProofReport({ task, proof }: { task: Task; proof: Proof }) {
  const { label, tone, icon: Icon } = proofLook(task, proof);
  const results = proof.setup ? [proof.setup] : proof.commands;
  return (
    <Section title="Proof" actions={<span className="muted small">Of commit {shortCommit(proof.commit)}</span>}>
      <div className="card proof">
        <div className={`list-row top verdict tone-${tone}`}>
          <Icon className="mark" />
          <div className="grow">
            <b>{label}</b>
            <p>
              <InlineCode text={explanation(task, proof)} />
            </p>
          </div>
        </div>
        {proof.error && (
          <p className="padded verbatim">
            <InlineCode text={proof.error} />
          </p>
        )}
        {results.length > 0 && (
          <ul className="list">
            {results.map((result, index) => (
              <Command key={index} result={result} proof={proof} />
            ))}
          </ul>
        )}
      </div>
    </Section>
  );
}
