import { queryOptions } from "@tanstack/react-query";
import { createContext, use } from "react";
import { ApiError, body, http } from "../api/client";
import type { Me } from "../api/types";
import { admit } from "./session";

/** Who is signed in, or the refusal that says why nobody is. */
export const meQuery = queryOptions({
  queryKey: ["me"],
  queryFn: async ({ client, queryKey }): Promise<Me | ApiError> => {
    try {
      const me = await body(http.GET("/api/v1/me"));
      const before = client.getQueryData<Me | ApiError>(queryKey);
      await admit(me, before instanceof ApiError ? undefined : before);
      return me;
    } catch (error) {
      if (error instanceof ApiError && error.status === 401) return error;
      throw error;
    }
  },
});

export const MeContext = createContext<Me | null>(null);

export function useMe(): Me {
  const me = use(MeContext);
  if (!me) throw new Error("useMe needs a signed-in user");
  return me;
}
