import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { Button } from "../ui/Button";
import { ErrorNote } from "../ui/Note";
import logo from "../ui/logo.svg";
import { signIn } from "./signIn";

export function SignInPage({ linkError }: { linkError: Error | null }) {
  const [token, setToken] = useState("");
  const attempt = useMutation({ mutationFn: signIn });
  return (
    <main className="sign-in">
      <title>Sign in · planloop</title>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          attempt.mutate(token.trim());
        }}
      >
        <img src={logo} alt="" width={40} height={40} />
        <h1>Sign in to planloop</h1>
        <label className="field">
          Access token
          <input
            type="password"
            autoComplete="current-password"
            autoFocus
            required
            value={token}
            onChange={(event) => setToken(event.target.value)}
          />
        </label>
        <ErrorNote error={attempt.isIdle ? linkError : attempt.error} />
        <Button type="submit" variant="primary" busy={attempt.isPending}>
          Sign in
        </Button>
        <p className="muted small">
          No token? Open the link that <code>planloop up</code> printed, or run <code>planloop token link</code> on the
          server for a new one.
        </p>
      </form>
    </main>
  );
}
