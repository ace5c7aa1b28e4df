import "./notifications.css";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { EachSubject } from "../ui/Subject";
import { AddTarget } from "./AddTarget";
import { BrowserSwitch } from "./BrowserSwitch";
import { nameOf } from "./kinds";
import { TargetRow } from "./TargetRow";
import { useTargets } from "./targetsQuery";

const MOST_TARGETS = 5;

export function Notifications() {
  return (
    <Section title="Notifications">
      <p className="muted">Each new item of your inbox is sent here with its link, so you can walk away.</p>
      <Loaded query={useTargets()}>
        {(targets) => (
          <div className="card targets">
            {targets.length > 0 && (
              <ul className="list" aria-label="Targets">
                <EachSubject items={targets} nameOf={nameOf}>
                  {(target) => <TargetRow target={target} />}
                </EachSubject>
              </ul>
            )}
            {targets.length < MOST_TARGETS ? (
              <AddTarget />
            ) : (
              <p className="padded muted small">You can have {MOST_TARGETS} targets. Remove one to add another.</p>
            )}
          </div>
        )}
      </Loaded>
      <BrowserSwitch />
    </Section>
  );
}
