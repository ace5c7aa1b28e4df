import { Search } from "lucide-react";
import type { TaskStatus } from "../api/types";
import { Filter } from "../ui/Filter";
import { useFilters } from "../ui/useFilters";
import { TASK_LOOKS } from "./looks";

const STATUSES = Object.entries(TASK_LOOKS).map(([value, { label }]) => ({ value: value as TaskStatus, label }));

/** What the address asks of the list of tasks. */
export function useTaskFilters() {
  const [search] = useFilters();
  return {
    words: search.get("q") ?? "",
    repo: search.get("repo") || undefined,
    status: STATUSES.find(({ value }) => value === search.get("status"))?.value,
    needsMe: search.get("needs_me") === "true",
  };
}

export function TaskFilters({ knownRepos }: { knownRepos: string[] }) {
  const [, filterBy] = useFilters();
  const { words, repo, status, needsMe } = useTaskFilters();
  const repos = [...new Set(repo ? [repo, ...knownRepos] : knownRepos)].sort();
  return (
    <div className="row wrap task-filters">
      <div className="search">
        <Search />
        <input
          type="search"
          aria-label="Search tasks"
          placeholder="Search"
          maxLength={200}
          value={words}
          onChange={(event) => filterBy("q")(event.target.value)}
        />
      </div>
      <label className="row">
        <input
          type="checkbox"
          checked={needsMe}
          onChange={(event) => filterBy("needs_me")(event.target.checked ? "true" : undefined)}
        />
        Needs me
      </label>
      <Filter
        label="Repository"
        all="All repositories"
        value={repo}
        options={repos.map((value) => ({ value, label: value }))}
        onChange={filterBy("repo")}
      />
      <Filter label="Status" all="Any status" value={status} options={STATUSES} onChange={filterBy("status")} />
    </div>
  );
}
