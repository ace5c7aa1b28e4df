import { CircleCheck, TriangleAlert } from "lucide-react";
import type { Conformance } from "../api/types";
import { count, shortCommit } from "../text/format";
import { Mark, type Look } from "../ui/Badge";
import { Section } from "../ui/Page";
import { CommandOutput } from "./CommandOutput";
import { exitLook } from "./looks";

const AS_PLANNED: Look = { label: "As planned", tone: "good", icon: CircleCheck };
const DIFFERS: Look = { label: "Differs from the plan", tone: "warn", icon: TriangleAlert };

function Files({ paths, none, some }: { paths: string[]; none: string; some: string }) {
  return (
    <li className="list-row top">
      <Mark {...(paths.length > 0 ? DIFFERS : AS_PLANNED)} />
      <div className="grow">
        {paths.length > 0 ? `${count(paths.length, "file")} ${some}` : none}
        {paths.map((path) => (
          <p key={path}>
            <code>{path}</code>
          </p>
        ))}
      </div>
    </li>
  );
}

export function ConformanceReport({ report: { commit, untouched, unplanned, verify } }: { report: Conformance }) {
  return (
    <Section title="Conformance" actions={<span className="muted small">From the diff at {shortCommit(commit)}</span>}>
      <ul className="card list">
        <Files paths={untouched} none="Every planned file was changed" some="planned but left untouched" />
        <Files paths={unplanned} none="Nothing was changed outside the plan" some="changed outside the plan" />
        {verify.map(({ command, exit_code, output }, index) => (
          <li key={index} className="list-row top">
            <Mark {...exitLook(exit_code)} />
            <div className="grow stack tight">
              <div>
                <code className="verbatim">{command}</code>
                <p className="muted small">
                  {exit_code == null ? "The run reported no result" : `Exit status ${exit_code}, as the run reported`}
                </p>
              </div>
              <CommandOutput output={output} of={`${command}, in the run`} />
            </div>
          </li>
        ))}
      </ul>
    </Section>
  );
}
