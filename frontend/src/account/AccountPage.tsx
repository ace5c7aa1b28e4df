import { useMutation, useQuery } from "@tanstack/react-query";
import { LogOut } from "lucide-react";
import { body, http } from "../api/client";
import { chooseTheme, THEMES, useTheme } from "../app/theme";
import { Notifications } from "../notifications/Notifications";
import { capitalised, count } from "../text/format";
import { Tokens } from "../tokens/Tokens";
import { Button } from "../ui/Button";
import { Facts } from "../ui/Facts";
import { Loaded } from "../ui/Loaded";
import { ErrorNote } from "../ui/Note";
import { Page, Section } from "../ui/Page";
import { Segmented } from "../ui/Segmented";
import { ConnectEditor } from "./ConnectEditor";
import { ForgeLogin } from "./ForgeLogin";
import { LinkedAccounts } from "./LinkedAccounts";
import { totalTokens, UsageFacts } from "./UsageFacts";
import { useMe } from "./me";

export default function AccountPage() {
  const me = useMe();
  const theme = useTheme((state) => state.choice);
  const usage = useQuery({ queryKey: ["usage"], queryFn: () => body(http.GET("/api/v1/usage")) });
  const signOut = useMutation({
    mutationFn: () => body(http.POST("/api/v1/sign-out")),
    // A full load leaves nothing of this user's in memory.
    onSuccess: () => location.assign("/"),
  });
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
      <Notifications />
      <LinkedAccounts />
      <ForgeLogin />
      <ConnectEditor />
      <Tokens />
      <Section title="This installation">
        <div className="card padded">
          <Facts
            of={{
              "Signed in as": `${me.user.name} (${me.user.role})`,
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
          {({ today, daily_limit }) => (
            <div className="card padded stack">
              <UsageFacts usage={today} />
              {daily_limit != null && (
                <label className="field">
                  {count(Math.max(0, daily_limit - totalTokens(today)), "token")} left of the daily limit
                  <progress max={daily_limit} value={totalTokens(today)} />
                </label>
              )}
            </div>
          )}
        </Loaded>
      </Section>
    </Page>
  );
}
