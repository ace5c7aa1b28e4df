import { Pencil } from "lucide-react";
import { lazy, useState, type ComponentProps } from "react";
import type { Task } from "../api/types";
import { Button } from "../ui/Button";
import { Deferred } from "../ui/Deferred";
import { Section } from "../ui/Page";
import { RequiredCommand } from "./RequiredCommand";

const VerifyDialog = lazy(() => import("./VerifyDialog"));

export function EditVerify(props: ComponentProps<typeof VerifyDialog>) {
  return (
    <Deferred>
      <VerifyDialog {...props} />
    </Deferred>
  );
}

interface Props {
  task: Task;
  commands: string[];
  /** Those that the repository adds. */
  required: string[];
  replaced: boolean;
}

export function VerifyCommands({ task, commands, required, replaced }: Props) {
  const own = commands.filter((command) => !required.includes(command));
  const [editing, setEditing] = useState(false);
  const edit = (
    <Button variant="quiet" icon={Pencil} onClick={() => setEditing(true)}>
      Change
    </Button>
  );
  return (
    <Section title="Verify commands" actions={task.actions.includes("verify") && edit}>
      {own.length + required.length > 0 ? (
        <ul className="card list">
          {own.map((command, index) => (
            <li key={index} className="list-row">
              <code className="verbatim">{command}</code>
            </li>
          ))}
          {required.map((command, index) => (
            <RequiredCommand key={index} command={command} />
          ))}
        </ul>
      ) : (
        <p className="card padded muted">None. A run has no command to pass.</p>
      )}
      {replaced && <p className="muted small">The plan&apos;s own commands were replaced.</p>}
      {editing && <EditVerify task={task} onClose={() => setEditing(false)} />}
    </Section>
  );
}
