import { TriangleAlert, X } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { IconButton } from "../ui/Button";
import { useMe } from "./me";
import { replacedName } from "./session";

export function UserChangedBanner() {
  const { user } = useMe();
  const [dismissed, setDismissed] = useState(false);
  const banner = useRef<HTMLElement>(null);
  // Someone who is in the middle of a sentence would otherwise finish and send it as the new user.
  useEffect(() => banner.current?.focus(), []);
  if (!replacedName || dismissed) return null;
  return (
    <aside className="banner user-changed" aria-label="Change of user" ref={banner} tabIndex={-1}>
      <TriangleAlert />
      <p role="alert">
        You are now <b>{user.name}</b>, who signed in from another window. What {replacedName} had not sent is kept
        until {replacedName} signs in here again.
      </p>
      <IconButton label="Dismiss the change of user" icon={X} onClick={() => setDismissed(true)} />
    </aside>
  );
}
