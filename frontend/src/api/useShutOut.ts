import { useState } from "react";
import { ApiError, hasCode } from "./client";

function shutsOut(error: unknown): error is ApiError {
  return error instanceof ApiError && ([403, 404].includes(error.status) || hasCode(error, "access_unknown"));
}

/**
 * The refusal that keeps the user from a query's subject. It stands until the query succeeds, so that an outage does
 * not bring back what is still cached.
 */
export function useShutOut({ error, isSuccess }: { error: Error | null; isSuccess: boolean }): ApiError | null {
  const [earlier, setEarlier] = useState<ApiError | null>(null);
  const standing = isSuccess ? null : earlier;
  const refusal = shutsOut(error) ? error : standing;
  if (refusal !== earlier) setEarlier(refusal);
  return refusal;
}
