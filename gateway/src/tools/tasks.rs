//! `list_tasks` and `get_task`: what has become of a plan.

use planloop_domain::{
    ids::{SessionId, TaskId, UserId},
    refusal::Refusal,
    session::{Session, SessionStatus},
    task::Task,
};
use planloop_store::{Entity, Error, Result, paging::Cursor, tasks::TaskFilter};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Toolbox;

#[derive(Deserialize, JsonSchema, ToSchema)]
pub(crate) struct GetTask {
    /// Or the `session_id` that submit_plan gave.
    task_id: String,
}

#[derive(Serialize, JsonSchema, ToSchema)]
pub(crate) struct TaskList {
    tasks: Vec<TaskSummary>,
    waiting_plans: Vec<WaitingPlan>,
}

#[derive(Serialize, JsonSchema, ToSchema)]
pub(crate) struct TaskSummary {
    task_id: String,
    session_id: String,
    title: String,
    repo: String,
    /// ready_to_implement, implementing, waiting_input, under_review, completed, failed or cancelled.
    status: String,
    /// The task's page, where the user acts on it.
    url: String,
    issue_url: String,
    pr_url: Option<String>,
    checks: Option<String>,
    activity: Option<String>,
    /// What it asks the user.
    question: Option<String>,
    error: Option<String>,
    steps_completed: i32,
    steps_total: i32,
}

#[derive(Serialize, JsonSchema, ToSchema)]
struct WaitingPlan {
    session_id: String,
    title: String,
    repo: String,
    revision: i32,
    url: String,
}

impl Toolbox {
    pub(super) async fn list_tasks(&self, user: UserId) -> Result<TaskList> {
        let mut tasks = self
            .store
            .tasks()
            .list(user, TaskFilter::default(), Cursor::parse(None)?)
            .await?;
        let mut sessions = self.store.sessions().awaiting_approval(user).await?;
        let access = self.store.access();
        access
            .sift(user, &mut tasks.items, |task| task.repo.as_str())
            .await?;
        access
            .sift(user, &mut sessions, |session| session.repo.as_str())
            .await?;

        let waiting = |session: Session| WaitingPlan {
            url: self.page_of(&session),
            session_id: session.id.to_string(),
            title: session.plan_title.unwrap_or_default(),
            repo: session.repo.to_string(),
            revision: session.revision.unwrap_or_default(),
        };
        Ok(TaskList {
            tasks: tasks
                .items
                .into_iter()
                .map(|task| self.summary(task))
                .collect(),
            waiting_plans: sessions.into_iter().map(waiting).collect(),
        })
    }

    pub(super) async fn get_task(
        &self,
        user: UserId,
        GetTask { task_id }: GetTask,
    ) -> Result<TaskSummary> {
        let id = task_id
            .trim()
            .parse()
            .map_err(|_| Error::NotFound(Entity::Task))?;
        let task = match self.store.sessions().get_own(user, SessionId(id)).await {
            Ok(session) => session.task_id.ok_or_else(|| self.no_task_of(&session))?,
            Err(Error::NotFound(_)) => TaskId(id),
            Err(error) => return Err(error),
        };
        let task = self.store.tasks().get_own(user, task).await?;
        self.store
            .access()
            .require_own(user, task.conversation_id)
            .await?;
        Ok(self.summary(task))
    }

    fn no_task_of(&self, session: &Session) -> Refusal {
        let message = match session.status {
            SessionStatus::Cancelled => "That plan was cancelled, and has no task.".into(),
            _ => format!(
                "That plan has no task until the user has approved it at {}",
                self.page_of(session)
            ),
        };
        Refusal::conflict("session_state", message)
    }

    fn page_of(&self, session: &Session) -> String {
        self.link(&format!("conversations/{}", session.conversation_id))
    }

    fn summary(&self, task: Task) -> TaskSummary {
        TaskSummary {
            task_id: task.id.to_string(),
            session_id: task.session_id.to_string(),
            repo: task.repo.to_string(),
            status: task.stage.status().to_string(),
            url: self.link(&format!("tasks/{}", task.id)),
            checks: task.pull.as_ref().map(|pull| pull.checks.to_string()),
            pr_url: task.pull.map(|pull| pull.link.url),
            question: task.stage.question().map(|question| question.text.clone()),
            error: task.stage.error().map(Into::into),
            title: task.title,
            issue_url: task.issue.url,
            activity: task.activity,
            steps_completed: task.steps_completed,
            steps_total: task.steps_total,
        }
    }
}
