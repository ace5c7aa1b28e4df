import { useMutation } from "@tanstack/react-query";
import { Check } from "lucide-react";
import { useState } from "react";
import { refresh } from "../api/cache";
import { body, http } from "../api/client";
import { Button } from "../ui/Button";
import { ErrorNote } from "../ui/Note";
import { Section } from "../ui/Page";
import { useMe } from "./me";

const HOW = (
  <>
    Comment <code>/planloop</code> on an issue of a repository that you can write to, and planning begins in a
    conversation of yours.
  </>
);

function DeclaredLogin() {
  const { user, forge_login } = useMe();
  const [typed, setTyped] = useState<string>();
  const save = useMutation({
    mutationFn: async (login: string) => {
      await body(http.PUT("/api/v1/me/forge-login", { body: { login: login || null } }));
      await refresh("me");
    },
    onSuccess: () => setTyped(undefined),
  });
  const isSaved = save.isSuccess && typed === undefined;
  return (
    <form
      className="card padded stack tight"
      onSubmit={(event) => {
        event.preventDefault();
        if (typed !== undefined) save.mutate(typed.trim());
      }}
    >
      <p className="muted">
        {HOW} planloop knows you there by this login, or else as <b>{user.name}</b>.
      </p>
      <div className="row bottom">
        <label className="field grow short-field">
          Your login on the forge
          <input
            placeholder={user.name}
            autoCapitalize="off"
            autoCorrect="off"
            spellCheck={false}
            value={typed ?? forge_login ?? ""}
            onChange={(event) => setTyped(event.target.value)}
          />
        </label>
        <Button type="submit" icon={isSaved ? Check : undefined} busy={save.isPending}>
          {isSaved ? "Saved" : "Save"}
        </Button>
      </div>
      <ErrorNote error={save.error} />
    </form>
  );
}

export function ForgeLogin() {
  const { repo_access, accounts } = useMe();
  const linked = accounts.find(({ provider }) => provider === "forge");
  return (
    <Section title="Start from an issue">
      {linked || repo_access === "forge" ? (
        <p className="card padded muted">
          {HOW}{" "}
          {linked
            ? `planloop knows you there by your linked account, ${linked.login}.`
            : "That needs your forge account to be linked."}
        </p>
      ) : (
        <DeclaredLogin />
      )}
    </Section>
  );
}
