import { useMutation } from "@tanstack/react-query";
import { CircleCheck, CircleX, Stethoscope } from "lucide-react";
import { body, fetchWithin, http } from "../api/client";
import type { Diagnosis } from "../api/types";
import { capitalised, count } from "../text/format";
import { InlineCode } from "../text/InlineCode";
import { Ago } from "../ui/Ago";
import { Mark, type Look } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { ErrorNote, Note } from "../ui/Note";
import { Page, Section } from "../ui/Page";
import { useFilters } from "../ui/useFilters";
import { WarmCaches } from "./WarmCaches";

/** The server gives its slowest check nearly two minutes. */
const TIMEOUT_MS = 150_000;

const WORKS: Look = { label: "Works", tone: "good", icon: CircleCheck };
const FAILS: Look = { label: "Fails", tone: "bad", icon: CircleX };

/** What is tried on a repository, in the order in which a task needs it. */
const REPO_PARTS = new Map([
  ["fetch", "Fetching the code"],
  ["issues", "Filing issues"],
  ["push", "Pushing a branch"],
  ["pulls", "Opening pull requests"],
  ["checks", "Reading checks"],
  ["reviewers", "Looking up reviewers"],
  ["statuses", "Showing proofs as commit statuses"],
]);

/** The sections for what `PLANLOOP_CONFIG` adds. Each of their parts is a prefix and the name that it has there. */
const CONFIGURED = [
  { prefix: "agent ", title: "Agents" },
  { prefix: "model ", title: "Further models" },
];

const sectionOf = (part: string) => CONFIGURED.find(({ prefix }) => part.startsWith(prefix));

function labelOf(part: string): string {
  const section = sectionOf(part);
  return section ? part.slice(section.prefix.length) : (REPO_PARTS.get(part) ?? capitalised(part));
}

async function runChecks(repo: string) {
  const params = { query: { repo: repo || undefined } };
  const { items } = await body(http.GET("/api/v1/admin/checks", { params, fetch: fetchWithin(TIMEOUT_MS) }));
  return { repo, results: items, at: new Date().toISOString() };
}

function Parts({ label, results }: { label: string; results: Diagnosis[] }) {
  return (
    <ul className="card list" aria-label={label}>
      {results.map(({ part, ok, detail, fix }) => (
        <li key={part} className="list-row top">
          <Mark {...(ok ? WORKS : FAILS)} />
          <div className="grow stack tight">
            <div>
              <b>{labelOf(part)}</b>
              <p className="muted verbatim">
                <InlineCode text={detail} />
              </p>
            </div>
            {fix && <Note level="warning" text={fix} />}
          </div>
        </li>
      ))}
    </ul>
  );
}

type Checked = Awaited<ReturnType<typeof runChecks>>;

/** `named` is the repository in the field, which may no longer be the one that was checked. */
function verdict({ repo, results }: Checked, named: string): string {
  const failed = results.filter(({ ok }) => !ok).length;
  if (failed > 0) {
    const restart = "Settings are read at start: if you change one, restart planloop first.";
    return `${failed} of ${count(results.length, "check")} failed. Apply each fix, then run the checks again. ${restart}`;
  }
  const passed = `All ${results.length} checks pass.`;
  if (!named) return `${passed} Name a repository to try what a task needs there too.`;
  return `${passed} ${named === repo ? "planloop is ready to use." : "Run them again to try this repository."}`;
}

function Results({ checked, named }: { checked: Checked; named: string }) {
  const { repo, results, at } = checked;
  const ofRepo = [...REPO_PARTS.keys()].flatMap((name) => results.filter(({ part }) => part === name));
  return (
    <>
      <div className="stack">
        <div>
          <p role="status">{verdict(checked, named)}</p>
          <p className="muted small">
            Checked <Ago time={at} />
          </p>
        </div>
        <Parts label="Checks" results={results.filter(({ part }) => !REPO_PARTS.has(part) && !sectionOf(part))} />
      </div>
      {CONFIGURED.map((section) => {
        const own = results.filter(({ part }) => sectionOf(part) === section);
        return (
          own.length > 0 && (
            <Section key={section.title} title={section.title}>
              <Parts label={section.title} results={own} />
            </Section>
          )
        );
      })}
      {ofRepo.length > 0 && (
        <Section title={`On ${repo}`}>
          <Parts label="Repository access" results={ofRepo} />
        </Section>
      )}
    </>
  );
}

export default function SetupPage() {
  const [search, filterBy] = useFilters();
  const repo = search.get("repo") ?? "";
  // No query: the checks cost money, so they run only on request, and a cached result could have stopped being true.
  const checks = useMutation({ mutationFn: runChecks });

  const outcome = () => {
    if (checks.isPending) {
      return (
        <p className="muted" role="status">
          Running the checks. This can take up to two minutes.
        </p>
      );
    }
    if (checks.error) return <ErrorNote error={checks.error} />;
    if (checks.data) return <Results checked={checks.data} named={repo.trim()} />;
    return (
      <Empty icon={Stethoscope} title="Check this installation">
        Tries the models, the agents, the forge, the stores and the executor, and gives the fix for each failure. It
        makes a few tiny model calls. <code>planloop doctor</code> does the same from a shell.
      </Empty>
    );
  };

  return (
    <Page title="Set-up">
      <form
        className="stack tight"
        onSubmit={(event) => {
          event.preventDefault();
          checks.mutate(repo.trim());
        }}
      >
        <div className="row bottom">
          <label className="field grow">
            Repository (optional)
            <input
              placeholder="owner/name, or its link"
              aria-describedby="repo-hint"
              autoCapitalize="off"
              autoCorrect="off"
              spellCheck={false}
              value={repo}
              onChange={(event) => filterBy("repo")(event.target.value)}
            />
          </label>
          <Button type="submit" variant="primary" busy={checks.isPending}>
            Run the checks
          </Button>
        </div>
        <p id="repo-hint" className="muted small">
          Also tries all that a task needs on that repository, and changes nothing there.
        </p>
      </form>
      {outcome()}
      <WarmCaches />
    </Page>
  );
}
