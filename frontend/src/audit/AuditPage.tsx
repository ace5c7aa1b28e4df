import "./audit.css";
import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { Download, ListFilter } from "lucide-react";
import { Link, useSearchParams } from "wouter";
import { paged } from "../api/cache";
import { body, http } from "../api/client";
import { Empty } from "../ui/Empty";
import { Loaded, ShowMore } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { useSettled } from "../ui/useSettled";
import { AuditFilters } from "./AuditFilters";
import { AuditRow } from "./AuditRow";

/** When a day, or one `later` days after it, begins where the user is. */
function midnight(day: string | null, later = 0): string | undefined {
  const date = new Date(`${day ?? ""}T00:00`);
  date.setDate(date.getDate() + later);
  return Number.isNaN(date.getTime()) ? undefined : date.toISOString();
}

/** The page's filters as the server takes them. */
function filterOf(search: URLSearchParams): Record<string, string> {
  const all = {
    user: search.get("user")?.trim(),
    action: search.get("action"),
    repo: search.get("repo")?.trim(),
    since: midnight(search.get("from")),
    until: midnight(search.get("to"), 1),
  };
  return Object.fromEntries(Object.entries(all).flatMap(([name, value]) => (value ? [[name, value]] : [])));
}

const noMatch = (
  <Empty icon={ListFilter} title="No entry matches">
    A user or a repository needs its whole name. <Link href="/audit">Clear the filters</Link> to see them all.
  </Empty>
);

export default function AuditPage() {
  const [search] = useSearchParams();
  const filter = filterOf(new URLSearchParams(useSettled(search.toString())));
  const entries = useInfiniteQuery({
    queryKey: ["admin", "audit", filter],
    queryFn: ({ pageParam: cursor }) =>
      body(http.GET("/api/v1/admin/audit", { params: { query: { ...filter, cursor } } })),
    ...paged,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    placeholderData: keepPreviousData,
  });
  const download = (
    <a
      className="button"
      href={`/api/v1/admin/audit/export?${new URLSearchParams(filterOf(search)).toString()}`}
      download="planloop-audit.jsonl"
      title="All the entries that match, as JSON lines"
    >
      <Download />
      Export
    </a>
  );
  return (
    <Page title="Audit" actions={download}>
      <AuditFilters />
      <Loaded query={entries}>
        {(items) =>
          items.length > 0 ? (
            <ul className="card list" aria-label="Audit trail">
              {items.map((entry) => (
                <AuditRow key={entry.id} entry={entry} />
              ))}
            </ul>
          ) : (
            noMatch
          )
        }
      </Loaded>
      <ShowMore query={entries} />
    </Page>
  );
}
