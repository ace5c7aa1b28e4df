import { useMutation, useQuery } from "@tanstack/react-query";
import { CheckCheck, Inbox, ListChecks } from "lucide-react";
import { Link } from "wouter";
import type { InboxItem } from "../api/types";
import { FailingTargets } from "../notifications/FailingTargets";
import { TASK_LOOKS } from "../tasks/looks";
import { RunButton } from "../tasks/TaskButtons";
import { TaskQuestion } from "../tasks/TaskQuestion";
import { taskQuery } from "../tasks/taskQueries";
import { Preview } from "../text/Preview";
import { Ago } from "../ui/Ago";
import { Mark, type Look } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { Loaded, ShowMore } from "../ui/Loaded";
import { ErrorNote } from "../ui/Note";
import { Page } from "../ui/Page";
import { EachSubject } from "../ui/Subject";
import { markRead, pageOf, useInbox } from "./inboxQuery";

const KINDS: Record<InboxItem["kind"], Look> = {
  plan: { label: "Plan to approve", tone: "accent", icon: ListChecks },
  start: TASK_LOOKS.ready_to_implement,
  question: TASK_LOOKS.waiting_input,
  failure: TASK_LOOKS.failed,
  review: TASK_LOOKS.under_review,
};

function Run({ taskId, action }: { taskId: string; action: "start" | "retry" }) {
  const task = useQuery(taskQuery(taskId)).data;
  return task?.actions.includes(action) && <RunButton task={task} action={action} />;
}

function Detail({ text }: { text: string }) {
  return (
    <p className="clamp">
      <Preview text={text} />
    </p>
  );
}

/** A question of scope needs only its files and their diff, so it is answered in place. */
function Asked({ taskId, detail }: { taskId: string; detail: string }) {
  const task = useQuery(taskQuery(taskId)).data;
  if (task?.question?.kind !== "scope") return <Detail text={detail} />;
  return (
    <div className="stack tight inbox-question">
      <TaskQuestion task={task} />
    </div>
  );
}

function Item({ item }: { item: InboxItem }) {
  const { kind, title, detail, repo, read, task_id, created_at } = item;
  return (
    <li className="list-row top">
      <Mark {...KINDS[kind]} />
      <div className="grow">
        <Link href={pageOf(item)} className="row-link">
          {title}
        </Link>
        {!read && <span className="unread-dot" role="img" aria-label="Unread" />}
        {kind === "question" && task_id ? <Asked taskId={task_id} detail={detail} /> : <Detail text={detail} />}
        <p className="muted small">
          {repo} · <Ago time={created_at} />
        </p>
      </div>
      {kind === "start" && task_id && <Run taskId={task_id} action="start" />}
      {kind === "failure" && task_id && <Run taskId={task_id} action="retry" />}
    </li>
  );
}

export function InboxPage() {
  const inbox = useInbox();
  const unread = inbox.data?.items.filter((item) => !item.read).map((item) => item.id) ?? [];
  const readAll = useMutation({ mutationFn: markRead });
  return (
    <Page
      title="Inbox"
      actions={
        unread.length > 0 && (
          <Button icon={CheckCheck} busy={readAll.isPending} onClick={() => readAll.mutate(unread)}>
            Mark all as read
          </Button>
        )
      }
    >
      <ErrorNote error={readAll.error} />
      <FailingTargets />
      <Loaded query={inbox}>
        {({ items }) =>
          items.length > 0 ? (
            <ul className="card list" aria-label="Inbox">
              <EachSubject items={items} nameOf={({ title }) => title}>
                {(item) => <Item item={item} />}
              </EachSubject>
            </ul>
          ) : (
            <Empty icon={Inbox} title="Nothing needs you">
              Plans to approve, tasks to start, questions, failures and pull requests to review wait here.{" "}
              <Link href="/">Start a conversation</Link> to plan a change.
            </Empty>
          )
        }
      </Loaded>
      <ShowMore query={inbox} />
    </Page>
  );
}
