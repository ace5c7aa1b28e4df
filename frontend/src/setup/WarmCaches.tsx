import { useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { useState } from "react";
import { POLL_MS, refresh } from "../api/cache";
import { body, http } from "../api/client";
import type { WarmCache } from "../api/types";
import { count, size } from "../text/format";
import { Ago } from "../ui/Ago";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";

/** Without a repository, it is all of them. */
interface Clearing {
  repo?: string;
}

function ConfirmClear({ repo, onClose }: Clearing & { onClose: () => void }) {
  const clear = async () => {
    await body(http.DELETE("/api/v1/admin/warm-caches", { params: { query: { repo } } }));
    await refresh("admin");
  };
  return (
    <Confirm
      title={repo ? "Clear this warm cache?" : "Clear every warm cache?"}
      text={`The next run on ${repo ?? "each repository"} does its set-up from nothing, which takes longer.`}
      confirm={repo ? "Clear" : "Clear all"}
      action={clear}
      onClose={onClose}
    />
  );
}

function Caches({ items, limit, onClear }: { items: WarmCache[]; limit: number; onClear: (what: Clearing) => void }) {
  if (items.length === 0) {
    return (
      <p className="card padded muted">
        {limit > 0 ? "Nothing is kept yet." : "It is turned off."} The warm cache keeps what a repository&apos;s{" "}
        <code>setup</code> in <code>.planloop.toml</code> installs, so that later runs start sooner.{" "}
        {limit > 0 ? (
          `It holds up to ${size(limit)}.`
        ) : (
          <>
            Set <code>PLANLOOP_WARM_CACHE_MB</code> to turn it on.
          </>
        )}
      </p>
    );
  }
  const total = items.reduce((sum, { bytes }) => sum + bytes, 0);
  return (
    <>
      <ul className="card list">
        {items.map(({ repo, bytes, entries, used_at }) => (
          <li key={repo} className="list-row">
            <div className="grow">
              <b>{repo}</b>
              <p className="muted small">
                {size(bytes)}
                {entries > 1 && ` in ${count(entries, "version")}`} · used <Ago time={used_at} />
              </p>
            </div>
            <Button aria-label={`Clear ${repo}`} onClick={() => onClear({ repo })}>
              Clear
            </Button>
          </li>
        ))}
      </ul>
      {limit > 0 ? (
        <p className="row muted small">
          <progress className="grow" aria-label="Space used" value={total} max={limit} />
          {size(total)} of {size(limit)}
        </p>
      ) : (
        <p className="muted small">{size(total)} is left from before the cache was turned off.</p>
      )}
    </>
  );
}

export function WarmCaches() {
  const [clearing, setClearing] = useState<Clearing | null>(null);
  const caches = useQuery({
    queryKey: ["admin", "warm-caches"],
    queryFn: () => body(http.GET("/api/v1/admin/warm-caches")),
    refetchInterval: POLL_MS.calm,
  });
  const clearAll = (
    <Button variant="quiet" icon={Trash2} onClick={() => setClearing({})}>
      Clear all
    </Button>
  );
  return (
    <Section title="Warm cache" actions={Boolean(caches.data?.items.length) && clearAll}>
      <Loaded query={caches}>
        {({ items, limit_bytes }) => <Caches items={items} limit={limit_bytes} onClear={setClearing} />}
      </Loaded>
      {clearing && <ConfirmClear {...clearing} onClose={() => setClearing(null)} />}
    </Section>
  );
}
