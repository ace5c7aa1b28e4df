// The trip to a provider and back, which signs someone in or links their account.

import { useQuery } from "@tanstack/react-query";
import { actAs, actingUser, body, http } from "../api/client";
import type { Provider } from "../api/types";

const TRIP_KEY = "planloop:trip";
const PROVIDERS: Provider[] = ["forge", "oidc"];

export interface Trip {
  intent: "sign-in" | "link";
  /** The page to come back to. */
  from: string;
  /** Who set out to link an account. */
  userId?: string;
}

export interface Arrival {
  provider: Provider;
  answer: URLSearchParams;
  /** Null if this tab sent nobody away. */
  trip: Trip | null;
}

export function useSignInWays() {
  return useQuery({
    queryKey: ["providers"],
    queryFn: () => body(http.GET("/api/v1/sign-in/providers")),
    staleTime: Infinity,
  });
}

export async function leaveFor(provider: Provider, trip: Trip) {
  const { url } = await body(http.POST("/api/v1/sign-in/{provider}/start", { params: { path: { provider } } }));
  try {
    sessionStorage.setItem(TRIP_KEY, JSON.stringify({ ...trip, userId: actingUser() }));
  } catch {
    // On the way back it would be taken for a sign-in, which may make a second user.
    if (trip.intent === "link") throw new Error("To link an account, let this site store data in your browser.");
  }
  location.assign(url);
}

function storedTrip(): Trip | null {
  try {
    return JSON.parse(sessionStorage.getItem(TRIP_KEY) ?? "null") as Trip | null;
  } catch {
    return null;
  }
}

/** Takes a provider's answer out of the address bar, and so out of the history. Null on any other page. */
export function takeArrival(): Arrival | null {
  const provider = PROVIDERS.find((name) => location.pathname === `/sign-in/${name}`);
  if (!provider) return null;
  const answer = new URLSearchParams(location.search);
  history.replaceState(null, "", location.pathname);
  return { provider, answer, trip: storedTrip() };
}

/** Where a trip ends: always a page of this app. */
export function wayBack(trip: Trip | null): string {
  const from = trip?.from ?? "";
  const isOurs = from.startsWith(`${location.origin}/`) && !from.startsWith(`${location.origin}/sign-in`);
  return isOurs ? from : `${location.origin}/`;
}

function whyNoCode({ answer, trip }: Arrival): string {
  const error = answer.get("error");
  // Anyone can write a link to this page, so its words are shown only to someone whom this tab sent away.
  if (!error || !trip) return "This page has no answer from the provider. Start again.";
  const said = answer.get("error_description") || error;
  return `${error === "access_denied" ? "Access was not granted" : "The provider refused"}: ${said}`;
}

/** Hands the answer to the server, which takes it only once. */
export async function arrive(arrival: Arrival) {
  const { provider, answer, trip } = arrival;
  const code = answer.get("code");
  if (!code) throw new Error(whyNoCode(arrival));

  actAs(trip?.userId);
  const request = { params: { path: { provider } }, body: { code, state: answer.get("state") ?? "" } };
  if (trip?.intent === "link") await body(http.POST("/api/v1/me/accounts/{provider}", request));
  else await body(http.POST("/api/v1/sign-in/{provider}/finish", request));
  // A full load leaves nothing of an earlier user's in memory.
  location.replace(wayBack(trip));
}
