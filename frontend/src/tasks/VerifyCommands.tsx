import { Pencil } from "lucide-react";
import { lazy, useState, type ComponentProps } from "react";
import type { Task } from "../api/types";
import { Button } from "../ui/Button";
import { Deferred } from "../ui/Deferred";
import { Section } from "../ui/Page";

const VerifyDialog = lazy(() => import("./VerifyDialog"));

export function EditVerify(props: ComponentProps<typeof VerifyDialog>) {
  return (
    <Deferred>
      <VerifyDialog {...props} />
    </Deferred>
  );
}

export function VerifyCommands({ task, commands, replaced }: { task: Task; commands: string[]; replaced: boolean }) {
  const [editing, setEditing] = useState(false);
  const edit = (
    <Button variant="quiet" icon={Pencil} onClick={() => setEditing(true)}>
      Change
    </Button>
  );
  return (
    <Section title="Verify commands" actions={task.actions.includes("verify") && edit}>
      {commands.length > 0 ? (
        <ul className="card list">
          {commands.map((command, index) => (
            <li key={index} className="list-row">
              <code className="verbatim">{command}</code>
            </li>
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
