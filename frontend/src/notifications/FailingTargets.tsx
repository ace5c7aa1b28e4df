import { Link } from "wouter";
import { Note } from "../ui/Note";
import { nameOf } from "./kinds";
import { useTargets } from "./targetsQuery";

/** A target that fails cannot say so itself. */
export function FailingTargets() {
  const failing = useTargets().data?.filter((target) => target.last_error) ?? [];
  if (failing.length === 0) return null;
  const names = new Intl.ListFormat("en").format(new Set(failing.map(nameOf)));
  return (
    <Note level="warning" text={`Notifications are not reaching ${names}.`}>
      <Link className="button" href="/account">
        See why
      </Link>
    </Note>
  );
}
