import type { Usage } from "../api/types";
import { dollars } from "../text/format";
import { Facts } from "../ui/Facts";

export function totalTokens(usage: Usage): number {
  return usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens + usage.output_tokens;
}

export function UsageFacts({ usage }: { usage: Usage }) {
  return (
    <Facts
      of={{
        "Input tokens": usage.input_tokens.toLocaleString(),
        "Cache reads": usage.cache_read_tokens.toLocaleString(),
        "Cache writes": usage.cache_write_tokens.toLocaleString(),
        "Output tokens": usage.output_tokens.toLocaleString(),
        Cost: usage.cost == null ? null : dollars(usage.cost),
      }}
    />
  );
}
