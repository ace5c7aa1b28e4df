import "./outcomes.css";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ChartColumn, ListFilter } from "lucide-react";
import { Link } from "wouter";
import { useMe } from "../account/me";
import { body, http } from "../api/client";
import type { Outcomes } from "../api/types";
import { Empty } from "../ui/Empty";
import { Filter } from "../ui/Filter";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { Page } from "../ui/Page";
import { Segmented } from "../ui/Segmented";
import { useFilters } from "../ui/useFilters";
import { Comparison } from "./Comparison";
import { Headlines } from "./Headlines";
import { MissingPrices } from "./MissingPrices";
import { Weeks } from "./Weeks";

const PERIODS = [30, 90, 365].map((value) => ({ value, label: `${value} days` }));
const USUAL_DAYS = 90;

function useOutcomes(query: { days: number; mine: boolean; repo?: string }) {
  return useQuery({
    queryKey: ["outcomes", query],
    queryFn: () => body(http.GET("/api/v1/outcomes", { params: { query } })),
    placeholderData: keepPreviousData,
  });
}

function Report({ outcomes, days }: { outcomes: Outcomes; days: number }) {
  return (
    <>
      {outcomes.cut && (
        <Note
          level="warning"
          text="There are too many tasks to count them all, so only the newest are. Choose a shorter period, or one repository."
        />
      )}
      <Headlines total={outcomes.total} />
      <MissingPrices outcomes={outcomes} />
      <Comparison outcomes={outcomes} />
      <Weeks outcomes={outcomes} days={days} />
    </>
  );
}

function Nothing({ days, filtered }: { days: number; filtered: boolean }) {
  if (filtered) {
    return (
      <Empty icon={ListFilter} title="No task matches">
        Choose a longer period, or <Link href="/outcomes">clear the filters</Link>.
      </Empty>
    );
  }
  return (
    <Empty icon={ChartColumn} title={`No outcomes in the last ${days} days`}>
      Once a task has had a run, this page shows what gets merged, how fast and at what cost, for each agent, model and
      repository. <Link href="/">Start a conversation</Link> to plan one.
    </Empty>
  );
}

export default function OutcomesPage() {
  const isAdmin = useMe().user.role === "admin";
  const [search, filterBy] = useFilters();
  const days = PERIODS.find(({ value }) => String(value) === search.get("days"))?.value ?? USUAL_DAYS;
  const repo = search.get("repo") || undefined;
  const mine = isAdmin && search.get("mine") === "true";
  const outcomes = useOutcomes({ days, mine, repo });

  // An answer about one repository names no other to choose.
  const known = useOutcomes({ days, mine }).data?.by_repo.map(({ name }) => name) ?? [];
  const repos = [...new Set(repo ? [repo, ...known] : known)].sort();
  return (
    <Page title="Outcomes">
      <div className="row wrap outcome-filters">
        <Segmented label="Period" value={days} options={PERIODS} onChange={filterBy("days")} />
        <Filter
          label="Repository"
          all="All repositories"
          value={repo}
          options={repos.map((value) => ({ value, label: value }))}
          onChange={filterBy("repo")}
        />
        {isAdmin ? (
          <label className="row">
            <input
              type="checkbox"
              checked={mine}
              onChange={(event) => filterBy("mine")(event.target.checked ? "true" : undefined)}
            />
            Only mine
          </label>
        ) : (
          <p className="muted">Your own tasks</p>
        )}
      </div>
      <Loaded query={outcomes}>
        {(data) =>
          data.total.tasks > 0 ? (
            <Report outcomes={data} days={days} />
          ) : (
            <Nothing days={days} filtered={mine || repo !== undefined} />
          )
        }
      </Loaded>
    </Page>
  );
}
