import { useMutation } from "@tanstack/react-query";
import { LogOut } from "lucide-react";
import { body, hasStatus, http } from "../api/client";
import { chooseTheme, THEMES, useTheme } from "../app/theme";
import { Notifications } from "../notifications/Notifications";
import { capitalised } from "../text/format";
import { Tokens } from "../tokens/Tokens";
import { Button } from "../ui/Button";
import { Facts } from "../ui/Facts";
import { Loaded } from "../ui/Loaded";
import { ErrorNote } from "../ui/Note";
import { Page, Section } from "../ui/Page";
import { Segmented } from "../ui/Segmented";
import { ConnectEditor } from "./ConnectEditor";
import { DailyLimit, useDailyUsage } from "./DailyLimit";
import { ForgeLogin } from "./ForgeLogin";
import { LinkedAccounts } from "./LinkedAccounts";
import { UsageFacts } from "./UsageFacts";
import { useMe } from "./me";
import { leave } from "./session";

async function endSession(userId: string) {
  await body(http.POST("/api/v1/sign-out")).catch((error: unknown) => {
    // The session has ended already, but its drafts are still to go.
    if (!hasStatus(error, 401)) throw error;
  });
  await leave(userId);
}

export default function AccountPage() {
  const me = useMe();
  const theme = useTheme((state) => state.choice);
  const usage = useDailyUsage();
  const signOut = useMutation({ mutationFn: () => endSession(me.user.id) });
  return (
    <Page
      title="Account"
      actions={
        <Button icon={LogOut} busy={signOut.isPending} onClick={() => signOut.mutate()}>
          Sign out
        </Button>
      }
    >
      <ErrorNote error={signOut.error} />
      <p className="muted">
        You are signed in as <b>{me.user.name}</b> ({me.user.role}). Signing out removes your drafts and unsent messages
        from this browser.
      </p>
      <Notifications />
      <LinkedAccounts />
      <ForgeLogin />
      <ConnectEditor />
      <Tokens />
      <Section title="This installation">
        <div className="card padded">
          <Facts
            of={{
              Model: me.vision ? me.model : `${me.model}, which cannot see images`,
              Forge: me.forge_url,
              "Approved plans": me.auto_start ? "Start at once" : "Wait for Start",
              Version: me.version,
            }}
          />
        </div>
      </Section>
      <Section title="Appearance">
        <Segmented
          label="Theme"
          value={theme}
          onChange={chooseTheme}
          options={THEMES.map((value) => ({ value, label: capitalised(value) }))}
        />
      </Section>
      <Section title="Usage today">
        <Loaded query={usage}>
          {(daily) => (
            <div className="card padded stack">
              <UsageFacts usage={daily.today} />
              <DailyLimit usage={daily} />
            </div>
          )}
        </Loaded>
      </Section>
    </Page>
  );
}
