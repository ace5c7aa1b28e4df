import { Link2 } from "lucide-react";
import { useMe } from "./me";
import { ProviderButton } from "./ProviderButton";

/** Says on every page that an account is missing, where the forge decides what a user may do. */
export function LinkForgeBanner() {
  const { repo_access, accounts } = useMe();
  if (repo_access !== "forge" || accounts.some(({ provider }) => provider === "forge")) return null;
  return (
    <aside className="banner link-forge" aria-label="Forge account">
      <p>The forge decides what you may do here. Until your account there is linked, you can reach no repository.</p>
      <ProviderButton provider="forge" intent="link" icon={Link2}>
        Link now
      </ProviderButton>
    </aside>
  );
}
