import { useMutation, useQuery } from "@tanstack/react-query";
import { UsageFacts } from "../account/UsageFacts";
import { body, byId, http } from "../api/client";
import type { Usage } from "../api/types";
import { Button } from "../ui/Button";
import { Loaded } from "../ui/Loaded";
import { Modal } from "../ui/Modal";
import { ErrorNote } from "../ui/Note";

const MOST_PAGES = 100;

async function usageOf(id: string): Promise<Usage> {
  const turns: Usage[] = [];
  let after: number | undefined;
  for (let pages = 0; pages < MOST_PAGES; pages++) {
    const page = await body(
      http.GET("/api/v1/conversations/{id}/usage", { params: { path: { id }, query: { after } } }),
    );
    turns.push(...page.items.map((turn) => turn.usage));
    if (!page.next) break;
    after = page.next;
  }
  const sum = (field: keyof Usage) => turns.reduce((total, usage) => total + (usage[field] ?? 0), 0);
  return {
    input_tokens: sum("input_tokens"),
    cache_read_tokens: sum("cache_read_tokens"),
    cache_write_tokens: sum("cache_write_tokens"),
    output_tokens: sum("output_tokens"),
    cost: turns.some((usage) => usage.cost != null) ? sum("cost") : null,
  };
}

export function UsageDialog({ id, onClose }: { id: string; onClose: () => void }) {
  const usage = useQuery({ queryKey: ["usage", id], queryFn: () => usageOf(id) });
  const compact = useMutation({
    mutationFn: () => body(http.POST("/api/v1/conversations/{id}/compact", byId(id))),
    onSuccess: onClose,
  });
  return (
    <Modal title="Usage of this conversation" onClose={onClose}>
      <div className="stack padded">
        <Loaded query={usage}>{(total) => <UsageFacts usage={total} />}</Loaded>
        <p className="muted">
          A summary shortens what the model rereads at every turn. You still see every message, and an open plan is kept
          word for word.
        </p>
        <ErrorNote error={compact.error} />
        <div className="row end">
          <Button busy={compact.isPending} onClick={() => compact.mutate()}>
            Summarise the history
          </Button>
        </div>
      </div>
    </Modal>
  );
}
