import { Compass, Lock, TriangleAlert } from "lucide-react";
import { lazy, Suspense, type ReactNode } from "react";
import { Link, Redirect, Route, Switch } from "wouter";
import { useMe } from "../account/me";
import { ConversationPage } from "../chat/ConversationPage";
import { NewConversationPage } from "../chat/NewConversationPage";
import { ConversationsPage } from "../conversations/ConversationsPage";
import { InboxPage } from "../inbox/InboxPage";
import { TasksPage } from "../tasks/TasksPage";
import { Boundary } from "../ui/Boundary";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { Loading } from "../ui/Loaded";
import { onDemand } from "../ui/onDemand";
import { Page } from "../ui/Page";
import { useVisitId } from "./scrollPlaces";

const AccountPage = lazy(() => import("../account/AccountPage"));
const AuditPage = lazy(() => import("../audit/AuditPage"));
const OutcomesPage = lazy(() => import("../outcomes/OutcomesPage"));
const QueuesPage = lazy(() => import("../queues/QueuesPage"));
const SetupPage = lazy(() => import("../setup/SetupPage"));
const TaskPage = onDemand("TaskPage", () => import("../tasks/TaskPage"));
const UsersPage = lazy(() => import("../users/UsersPage"));

function AdminOnly({ children }: { children: ReactNode }) {
  if (useMe().user.role === "admin") return children;
  return (
    <Page title="For admins">
      <Empty icon={Lock} title="This page is for admins">
        An admin can make you one.
      </Empty>
    </Page>
  );
}

const broken = (
  <Page title="Error">
    <Empty
      icon={TriangleAlert}
      title="This page could not be shown"
      action={<Button onClick={() => location.reload()}>Reload</Button>}
    >
      The server may be down, or may have been upgraded since this tab was opened. Drafts and unsent messages are kept.
    </Empty>
  </Page>
);

const missing = (
  <Page title="Not found">
    <Empty icon={Compass} title="There is no page at this address">
      Check the address, or <Link href="/">start a conversation</Link>.
    </Empty>
  </Page>
);

export function Routes() {
  const visitId = useVisitId();
  return (
    // The key also gives each conversation and task a state of its own.
    <Boundary key={visitId} fallback={broken}>
      <Suspense fallback={<Loading />}>
        <Switch>
          <Route path="/" component={NewConversationPage} />
          <Route path="/conversations" component={ConversationsPage} />
          <Route path="/conversations/:id">{({ id }) => <ConversationPage id={id} />}</Route>
          <Route path="/inbox" component={InboxPage} />
          <Route path="/tasks" component={TasksPage} />
          <Route path="/tasks/:id">{({ id }) => <TaskPage id={id} />}</Route>
          <Route path="/outcomes" component={OutcomesPage} />
          <Route path="/account" component={AccountPage} />
          <Route path="/queues">
            <AdminOnly>
              <QueuesPage />
            </AdminOnly>
          </Route>
          <Route path="/setup">
            <AdminOnly>
              <SetupPage />
            </AdminOnly>
          </Route>
          <Route path="/users">
            <AdminOnly>
              <UsersPage />
            </AdminOnly>
          </Route>
          <Route path="/audit">
            <AdminOnly>
              <AuditPage />
            </AdminOnly>
          </Route>
          <Route path="/sign-in">
            <Redirect to="/" replace />
          </Route>
          <Route>{missing}</Route>
        </Switch>
      </Suspense>
    </Boundary>
  );
}
