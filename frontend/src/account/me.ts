import { queryOptions } from "@tanstack/react-query";
import { createContext, use } from "react";
import { body, hasStatus, http } from "../api/client";
import type { Me } from "../api/types";

/** Who is signed in, or null. */
export const meQuery = queryOptions({
  queryKey: ["me"],
  queryFn: () =>
    body(http.GET("/api/v1/me")).catch((error: unknown) => {
      if (hasStatus(error, 401)) return null;
      throw error;
    }),
});

export const MeContext = createContext<Me | null>(null);

export function useMe(): Me {
  const me = use(MeContext);
  if (!me) throw new Error("useMe needs a signed-in user");
  return me;
}
