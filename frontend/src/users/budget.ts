import { count } from "../text/format";

/** A user's daily budget in words. */
export function budget(tokens: number | null | undefined): string {
  if (tokens == null) return "the installation's";
  return tokens === 0 ? "no limit" : count(tokens, "token");
}
