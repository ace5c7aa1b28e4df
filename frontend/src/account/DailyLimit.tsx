import { useQuery } from "@tanstack/react-query";
import { body, http } from "../api/client";
import type { UsageSummary } from "../api/types";
import { count } from "../text/format";
import { totalTokens } from "./UsageFacts";

export function useDailyUsage() {
  return useQuery({ queryKey: ["usage"], queryFn: () => body(http.GET("/api/v1/usage")) });
}

function Renewal({ at }: { at: string }) {
  const shown = new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return (
    <>
      renews on <time dateTime={at}>{shown}</time>, your time.
    </>
  );
}

export function DailyLimit({ usage: { today, daily_limit, renews_at } }: { usage: UsageSummary }) {
  if (daily_limit == null) return null;
  const left = daily_limit - totalTokens(today);
  const budget = `daily budget of ${count(daily_limit, "token")}`;
  return (
    <label className="field">
      <span>
        {left > 0 ? `Your ${budget} has ${left.toLocaleString()} left.` : `Your ${budget} is used up.`} It{" "}
        <Renewal at={renews_at} />
      </span>
      <progress max={daily_limit} value={totalTokens(today)} />
    </label>
  );
}

/** Goes with the server's refusal, which names the limit but cannot know the reader's time zone. */
export function RenewalIfSpent() {
  const usage = useDailyUsage().data;
  if (usage?.daily_limit == null || totalTokens(usage.today) < usage.daily_limit) return null;
  return (
    <p className="muted small">
      Your budget <Renewal at={usage.renews_at} />
    </p>
  );
}
