import { cache } from "../api/cache";
import { body, http } from "../api/client";

const codeIn = (link: string) => /#code=([^\s&]+)/.exec(link)?.[1];

/** Takes a token, a sign-in link, or the code of one. */
export async function signIn(secret: string) {
  await body(http.POST("/api/v1/sign-in", { body: { token: codeIn(secret) ?? secret } }));
  await cache.resetQueries();
}

/** Takes the one-time code of a sign-in link out of the address bar, and so out of the history. */
export function takeLinkCode(): string | undefined {
  const code = codeIn(location.hash);
  if (code) history.replaceState(null, "", location.pathname);
  return code;
}
