import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import type { ApiError } from "../api/client";
import { Button } from "../ui/Button";
import { Loading } from "../ui/Loaded";
import { ErrorNote, Note } from "../ui/Note";
import logo from "../ui/logo.svg";
import { LinkCommand } from "./LinkCommand";
import { ProviderButton } from "./ProviderButton";
import { useSignInWays } from "./providers";
import { wasSignedIn } from "./session";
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
        Access token or sign-in link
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
    </form>
  );
}

/** A browser drops a cookie whose time is over, so the server cannot tell that from never having signed in. */
function whyEnded({ code, message }: ApiError): string | null {
  if (code !== "unauthenticated") return message;
  return wasSignedIn() ? "Your session has ended: its 30 days are over, or this browser's cookies were cleared." : null;
}

export default function SignInPage({ refusal, linkError }: { refusal: ApiError; linkError: Error | null }) {
  const { data, error, isFetched, refetch } = useSignInWays();
  const providers = data?.items ?? [];
  const ending = whyEnded(refusal);
  return (
    <main className="sign-in">
      <title>Sign in · planloop</title>
      {isFetched ? (
        <div className="stack sign-in-box">
          <img src={logo} alt="" width={40} height={40} />
          <h1>Sign in to planloop</h1>
          {ending && <Note level="warning" text={ending} />}
          <ErrorNote error={error} retry={refetch} />
          {providers.map(({ name, label }) => (
            <ProviderButton key={name} variant="primary" provider={name} intent="sign-in">
              Sign in with {label}
            </ProviderButton>
          ))}
          {providers.length > 0 && <p className="sign-in-or muted small">or</p>}
          <TokenForm linkError={linkError} alone={providers.length === 0} />
          {data && <LinkCommand command={data.link_command} />}
        </div>
      ) : (
        <Loading />
      )}
    </main>
  );
}
