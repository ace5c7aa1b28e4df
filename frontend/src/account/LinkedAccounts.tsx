import { Link2 } from "lucide-react";
import { useState } from "react";
import { refresh } from "../api/cache";
import { body, http } from "../api/client";
import type { SignInProvider } from "../api/types";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { ErrorNote } from "../ui/Note";
import { Section } from "../ui/Page";
import { Subject } from "../ui/Subject";
import { useMe } from "./me";
import { ProviderButton } from "./ProviderButton";
import { useSignInWays } from "./providers";

function AccountRow({ provider: { name, label } }: { provider: SignInProvider }) {
  const { accounts, repo_access } = useMe();
  const [unlinking, setUnlinking] = useState(false);
  const account = accounts.find(({ provider }) => provider === name);
  const decidesAccess = name === "forge" && repo_access === "forge";
  const unlink = async () => {
    await body(http.DELETE("/api/v1/me/accounts/{provider}", { params: { path: { provider: name } } }));
    await refresh("me", "conversations", "tasks", "inbox", "repos");
  };
  return (
    <li className="list-row wrap" aria-label={label}>
      <div className="grow">
        <b>{label}</b>
        <p className="muted small">
          {account ? `Linked as ${account.login}.` : "Not linked."}
          {account?.joined && " You joined with it, so it stays."}
          {decidesAccess && " It decides which repositories you may use."}
        </p>
      </div>
      {!account && (
        <ProviderButton provider={name} intent="link" icon={Link2}>
          Link
        </ProviderButton>
      )}
      {account && !account.joined && <Button onClick={() => setUnlinking(true)}>Unlink</Button>}
      {unlinking && (
        <Confirm
          title={`Unlink your ${label} account?`}
          text={`You can no longer sign in with it${decidesAccess ? ", and reach no repository until you link one again" : ""}.`}
          confirm="Unlink"
          action={unlink}
          onClose={() => setUnlinking(false)}
        />
      )}
    </li>
  );
}

export function LinkedAccounts() {
  const { data, error, refetch } = useSignInWays();
  const providers = data?.items ?? [];
  if (providers.length === 0) return <ErrorNote error={error} retry={refetch} />;
  return (
    <Section title="Linked accounts">
      <ul className="card list">
        {providers.map((provider) => (
          <Subject key={provider.name} value={provider.label}>
            <AccountRow provider={provider} />
          </Subject>
        ))}
      </ul>
    </Section>
  );
}
