import { useQuery } from "@tanstack/react-query";
import type { NamedCheck, Task } from "../api/types";
import { ExternalLink } from "../ui/ExternalLink";
import { Note } from "../ui/Note";
import { Section } from "../ui/Page";
import { checkLook } from "./looks";
import { progressQuery } from "./taskQueries";

const NAMED_IN_NOTE = 5;

export function CheckList({ task, checks }: { task: Task; checks: NamedCheck[] }) {
  return (
    <Section title="Checks">
      <ul className="card list">
        {checks.map(({ name, result, url }, index) => {
          const { label, tone, icon: Icon } = checkLook(task, result);
          return (
            <li key={index} className="list-row check">
              <Icon className={`mark tone-${tone}`} />
              <p className="grow">
                <ExternalLink href={url}>{name}</ExternalLink>
              </p>
              <span className="muted small">{label}</span>
            </li>
          );
        })}
      </ul>
    </Section>
  );
}

/** No repair follows a check that gave no result, so a person has to find it. */
export function UndecidedChecks({ task }: { task: Task }) {
  const isInconclusive = task.checks === "inconclusive";
  const checks = useQuery({ ...progressQuery(task), enabled: isInconclusive }).data?.checks ?? [];
  const undecided = checks.filter(({ result }) => result === "undecided");
  if (!isInconclusive || undecided.length === 0) return null;
  return (
    <Note level="warning" text={`${undecided.length === 1 ? "This check" : "These checks"} gave no result:`}>
      <ul className="note-items">
        {undecided.slice(0, NAMED_IN_NOTE).map(({ name, url }, index) => (
          <li key={index}>
            <ExternalLink href={url}>{name}</ExternalLink>
          </li>
        ))}
        {undecided.length > NAMED_IN_NOTE && <li>and {undecided.length - NAMED_IN_NOTE} more</li>}
      </ul>
    </Note>
  );
}
