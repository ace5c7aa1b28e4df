import { useQuery } from "@tanstack/react-query";
import { Server } from "lucide-react";
import { POLL_MS } from "../api/cache";
import { body, http } from "../api/client";
import { Ago } from "../ui/Ago";
import { Badge, Mark } from "../ui/Badge";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { Section } from "../ui/Page";

export function Workers() {
  const workers = useQuery({
    queryKey: ["admin", "workers"],
    queryFn: () => body(http.GET("/api/v1/admin/workers")),
    refetchInterval: POLL_MS.live,
  });
  return (
    <Section title="Workers">
      <Loaded query={workers}>
        {({ items }) =>
          items.length > 0 ? (
            <ul className="card list">
              {items.map(({ id, host, queues, running, started_at, seen_at }) => (
                <li key={id} className="list-row top">
                  <Mark label="Live" tone="good" icon={Server} />
                  <div className="grow">
                    <b>{host}</b>
                    <p className="muted small">
                      {queues.join(", ")} · started <Ago time={started_at} /> · seen <Ago time={seen_at} />
                    </p>
                  </div>
                  <Badge
                    tone={running > 0 ? "accent" : "neutral"}
                    label={running > 0 ? `${running} running` : "Idle"}
                  />
                </li>
              ))}
            </ul>
          ) : (
            <Note level="warning" text="No worker is running, so every job waits. Start one with `planloop worker`." />
          )
        }
      </Loaded>
    </Section>
  );
}
