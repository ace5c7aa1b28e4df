// The real OpenID provider, and the pages of it and of Gitea as a person works them.

import type { Page } from "@playwright/test";
import { once } from "node:events";
import type { Server } from "node:http";
import Provider from "oidc-provider";

export function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set. \`make test-gitea\` runs this test.`);
  return value;
}

/** Any name signs in, with the address <name>@staff.example. Only those in `verified` have shown it to be theirs. */
export async function startOidcProvider(verified: string[]): Promise<Server> {
  const issuer = new URL(setting("PLANLOOP_OIDC_ISSUER"));
  const provider = new Provider(issuer.origin, {
    clients: [
      {
        client_id: setting("PLANLOOP_OIDC_CLIENT_ID"),
        client_secret: setting("PLANLOOP_OIDC_CLIENT_SECRET"),
        redirect_uris: [`${setting("PLANLOOP_PUBLIC_URL")}/sign-in/oidc`],
      },
    ],
    pkce: { required: () => true },
    claims: { email: ["email", "email_verified"], profile: ["preferred_username"] },
    findAccount: (_, name) => ({
      accountId: name,
      claims: () => ({
        sub: name,
        preferred_username: name,
        email: `${name}@staff.example`,
        email_verified: verified.includes(name),
      }),
    }),
  });
  const server = provider.listen(Number(issuer.port), issuer.hostname);
  await once(server, "listening");
  return server;
}

export async function passOidcProvider(page: Page, name: string) {
  await page.getByPlaceholder("Enter any login").fill(name);
  await page.getByPlaceholder("and password").fill("any");
  await page.getByRole("button", { name: "Sign-in" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
}

export async function passGitea(page: Page, login: string) {
  await page.getByLabel("Username or Email Address").fill(login);
  await page.getByLabel("Password", { exact: true }).fill(setting("GITEA_PASSWORD"));
  await page.getByRole("button", { name: "Sign In", exact: true }).click();
  await page.getByRole("button", { name: "Authorize Application" }).click();
}
