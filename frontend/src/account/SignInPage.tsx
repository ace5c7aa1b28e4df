import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { Button } from "../ui/Button";
import { Loading } from "../ui/Loaded";
import { ErrorNote } from "../ui/Note";
import logo from "../ui/logo.svg";
import { ProviderButton } from "./ProviderButton";
import { useProviders } from "./providers";
import { signIn } from "./signIn";

interface FormProps {
  linkError: Error | null;
  /** There is no other way to sign in. */
  alone: boolean;
}

function TokenForm({ linkError, alone }: FormProps) {
  const [token, setToken] = useState("");
  const attempt = useMutation({ mutationFn: signIn });
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        attempt.mutate(token.trim());
      }}
    >
      <label className="field">
        Access token
        <input
          type="password"
          autoComplete="current-password"
          autoFocus={alone}
          required
          value={token}
          onChange={(event) => setToken(event.target.value)}
        />
      </label>
      <ErrorNote error={attempt.isIdle ? linkError : attempt.error} />
      <Button type="submit" variant={alone ? "primary" : "default"} busy={attempt.isPending}>
        Sign in
      </Button>
      <p className="muted small">
        No token? Ask an admin for an invitation, open the link that <code>planloop up</code> printed, or run{" "}
        <code>planloop token link</code> on the server for a new one.
      </p>
    </form>
  );
}

export function SignInPage({ linkError }: { linkError: Error | null }) {
  const { data: providers = [], error, isFetched, refetch } = useProviders();
  return (
    <main className="sign-in">
      <title>Sign in · planloop</title>
      {isFetched ? (
        <div className="stack sign-in-box">
          <img src={logo} alt="" width={40} height={40} />
          <h1>Sign in to planloop</h1>
          <ErrorNote error={error} retry={refetch} />
          {providers.map(({ name, label }) => (
            <ProviderButton key={name} variant="primary" provider={name} intent="sign-in">
              Sign in with {label}
            </ProviderButton>
          ))}
          {providers.length > 0 && <p className="sign-in-or muted small">or</p>}
          <TokenForm linkError={linkError} alone={providers.length === 0} />
        </div>
      ) : (
        <Loading />
      )}
    </main>
  );
}
