import type { Invitation } from "../api/types";
import { day } from "../text/format";
import { ShownOnce } from "../ui/ShownOnce";

export function InvitationLink({ invitation: { user, url, expires_at } }: { invitation: Invitation }) {
  return (
    <ShownOnce label="Invitation" secret={url}>
      Send this link to {user.name} alone. It signs them in once{expires_at && `, until ${day(new Date(expires_at))}`}.
    </ShownOnce>
  );
}
