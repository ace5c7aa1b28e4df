import { useQuery } from "@tanstack/react-query";
import { CircleCheck, CircleX, Stethoscope } from "lucide-react";
import { body, http } from "../api/client";
import type { Diagnosis } from "../api/types";
import { capitalised, count } from "../text/format";
import { InlineCode } from "../text/InlineCode";
import { Mark, type Look } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { ErrorNote, Note } from "../ui/Note";
import { Page } from "../ui/Page";

const WORKS: Look = { label: "Works", tone: "good", icon: CircleCheck };
const FAILS: Look = { label: "Fails", tone: "bad", icon: CircleX };

function Results({ results }: { results: Diagnosis[] }) {
  const failed = results.filter(({ ok }) => !ok).length;
  return (
    <div className="stack">
      <p role="status">
        {failed > 0
          ? `${failed} of ${count(results.length, "check")} failed. Apply each fix, then run the checks again.`
          : `All ${results.length} checks pass. planloop is ready to use.`}
      </p>
      <ul className="card list" aria-label="Checks">
        {results.map(({ part, ok, detail, fix }) => (
          <li key={part} className="list-row top">
            <Mark {...(ok ? WORKS : FAILS)} />
            <div className="grow stack tight">
              <div>
                <b>{capitalised(part)}</b>
                <p className="muted verbatim">
                  <InlineCode text={detail} />
                </p>
              </div>
              {fix && <Note level="warning" text={fix} />}
            </div>
          </li>
        ))}
      </ul>
    </div>
  );
}

export default function SetupPage() {
  // The checks call the model, which costs money, so they run only on request.
  const checks = useQuery({
    queryKey: ["checks"],
    queryFn: () => body(http.GET("/api/v1/admin/checks")),
    enabled: false,
    retry: false,
  });
  const run = (
    <Button variant="primary" busy={checks.isFetching} onClick={() => void checks.refetch()}>
      Run the checks
    </Button>
  );
  return (
    <Page title="Set-up" actions={checks.data && run}>
      <ErrorNote error={checks.error} />
      {checks.data ? (
        <Results results={checks.data.items} />
      ) : (
        <Empty icon={Stethoscope} title="Check this installation" action={run}>
          Tries the model, the forge, the stores and the executor, and gives the fix for each failure. It takes a few
          seconds and one tiny model call. <code>planloop doctor</code> does the same from a shell.
        </Empty>
      )}
    </Page>
  );
}
