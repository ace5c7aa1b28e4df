import { Lock } from "lucide-react";
import { Badge } from "../ui/Badge";

/** A verify command that the repository adds to every task. */
export function RequiredCommand({ command }: { command: string }) {
  return (
    <li className="list-row required-command">
      <code className="verbatim">{command}</code>
      <Badge icon={Lock} label="Required by the repository" />
    </li>
  );
}
