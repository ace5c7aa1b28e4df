import { cache } from "../api/cache";
import { body, http } from "../api/client";

export async function signIn(token: string) {
  await body(http.POST("/api/v1/sign-in", { body: { token } }));
  // Whatever is cached may belong to the user who was signed in before.
  await cache.resetQueries();
}

/** Takes the one-time code of a sign-in link out of the address bar, and so out of the history. */
export function takeLinkCode(): string | null {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) history.replaceState(null, "", location.pathname);
  return code;
}
