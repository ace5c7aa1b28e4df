import createClient from "openapi-fetch";
import type { paths } from "./schema";

const TIMEOUT_MS = 60_000;

/** A request that failed. `message` is a sentence for the user; `status` is 0 if no answer came. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
    readonly retryAfterMs = 0,
    readonly code?: string,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof ApiError && error.status === status;
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof ApiError && error.code === code;
}

/** Whether the page's user is no longer the one who is signed in. */
export function isSessionOver(error: unknown): boolean {
  return hasStatus(error, 401) || hasCode(error, "user_changed");
}

/** Whether the same request may succeed later. */
export function isTransient(error: unknown): error is ApiError {
  return error instanceof ApiError && ([0, 408, 429].includes(error.status) || error.status >= 500);
}

/** The routes that ask or change who is signed in. */
const FOR_ANYONE = /^\/api\/v1\/(me$|sign-in)/;

let userId: string | undefined;

/** All windows share one cookie. From now on the server refuses this one's requests if that is someone else's. */
export function actAs(id: string | undefined) {
  userId = id;
}

export const actingUser = () => userId;

export function fetchWithin(ms: number) {
  return (request: Request) => {
    if (userId && !FOR_ANYONE.test(new URL(request.url).pathname)) request.headers.set("Planloop-User", userId);
    return fetch(request, { signal: AbortSignal.timeout(ms) });
  };
}

export const http = createClient<paths>({ fetch: fetchWithin(TIMEOUT_MS) });

/** The options of a request whose path holds an id. */
export function byId(id: string) {
  return { params: { path: { id } } };
}

/** The query for every route that answers with tasks or events. A plan is long, and is fetched once, as a revision. */
export const WITHOUT_PLAN = { plan_text: false };

function textField(problem: unknown, name: string): string | undefined {
  const value = typeof problem === "object" && problem ? (problem as Record<string, unknown>)[name] : undefined;
  return typeof value === "string" ? value : undefined;
}

/** The body of a successful answer. Any other outcome is thrown as an `ApiError`. */
export async function body<T>(request: Promise<{ data?: T; error?: unknown; response: Response }>): Promise<T> {
  const { data, error, response } = await request.catch(() => {
    throw new ApiError("The server cannot be reached. Check that planloop is running, then try again.", 0);
  });
  if (response.ok) return data as T;
  throw new ApiError(
    textField(error, "detail") ?? `The server answered with status ${response.status}. Try again in a moment.`,
    response.status,
    (Number(response.headers.get("retry-after")) || 0) * 1000,
    textField(error, "code"),
  );
}
