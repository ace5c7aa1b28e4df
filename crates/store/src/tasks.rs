//! Tasks. Each change loads the task's state, has the workflow decide, and saves the outcome.

mod diffs;
mod row;

use std::collections::HashMap;

use planloop_domain::{
    audit::Act,
    conformance::Conformance,
    ids::{ConversationId, TaskId, UserId},
    input::require_text,
    limits,
    plan::Plan,
    run::{Run, RunKind, RunState},
    task::{Stage, Task, TaskStatus},
    text,
    workflow::{
        Decision,
        task::{Command, ForgeNews, Input, State, decide},
    },
};
use sqlx::{PgConnection, PgExecutor};

use self::row::select_tasks;
pub(crate) use self::{diffs::save_diff, row::insert};
use crate::{
    Entity, Error, Result, Store, audit, checklists, conversations,
    jobs::{self, Claim},
    paging::{Cursor, PAGE, Paged},
    runs, search,
    tx::{Tx, Writer},
};

#[derive(Clone, Copy)]
pub struct Tasks<'a>(pub(crate) &'a Store);

#[derive(Default)]
pub struct TaskFilter<'a> {
    pub repo: Option<&'a str>,
    pub status: Option<TaskStatus>,
    pub conversation: Option<ConversationId>,
    pub search: Option<&'a str>,
    /// Only those that are in this user's inbox.
    pub needs: Option<UserId>,
}

impl<'a> Tasks<'a> {
    pub async fn get(self, id: TaskId) -> Result<Task> {
        load(&self.0.pool, id).await
    }

    pub async fn get_own(self, user: UserId, id: TaskId) -> Result<Task> {
        Some(self.get(id).await?)
            .filter(|task| task.user_id == user)
            .ok_or(Error::NotFound(Entity::Task))
    }

    /// Newest first.
    pub async fn list(
        self,
        user: UserId,
        filter: TaskFilter<'_>,
        cursor: Cursor,
    ) -> Result<Paged<Task>> {
        let rows = select_tasks!(
            "WHERE user_id = $1 AND id < $2 AND ($3::text IS NULL OR lower(repo) = lower($3))
                 AND ($4::text IS NULL OR status = $4) AND ($5::uuid IS NULL OR conversation_id = $5)
                 AND ($7::uuid IS NULL OR id IN (SELECT task_id FROM inbox WHERE user_id = $7))
                 AND NOT EXISTS (
                     SELECT FROM unnest($8::text[]) word WHERE strpos(
                         lower(concat_ws(' ', title, repo, branch, '#' || issue_number, '#' || pr_number, plan_text)), lower(word)
                     ) = 0
                 )
             ORDER BY id DESC LIMIT $6",
            user.0,
            cursor.id,
            filter.repo.map(text::storable),
            filter.status.map(|status| status.to_string()),
            filter.conversation.map(|id| id.0),
            PAGE + 1,
            filter.needs.map(|user| user.0),
            &search::words(filter.search)?
        );
        let tasks = rows
            .fetch_all(&self.0.pool)
            .await?
            .into_iter()
            .map(Task::try_from)
            .collect::<Result<_>>()?;
        Ok(Paged::new(tasks, |task: &Task| Cursor {
            time: task.created_at,
            id: task.id.0,
        }))
    }

    /// The unfinished tasks with a pull request in `repo`, or with that one.
    pub async fn with_open_pull(self, repo: &str, number: Option<i64>) -> Result<Vec<Task>> {
        let rows = select_tasks!(
            "WHERE lower(repo) = lower($1) AND status NOT IN ('completed', 'cancelled')
                 AND pr_number = coalesce($2, pr_number) LIMIT 100",
            repo,
            number
        );
        rows.fetch_all(&self.0.pool)
            .await?
            .into_iter()
            .map(Task::try_from)
            .collect()
    }

    pub async fn plan_texts(self, tasks: &[TaskId]) -> Result<HashMap<TaskId, String>> {
        let ids: Vec<_> = tasks.iter().map(|id| id.0).collect();
        let rows = sqlx::query!("SELECT id, plan_text FROM tasks WHERE id = ANY($1)", &ids);
        Ok(rows
            .fetch_all(&self.0.pool)
            .await?
            .into_iter()
            .map(|row| (row.id.into(), row.plan_text))
            .collect())
    }

    /// How the pull request's head compares with the plan, if there is one. `runs` are the task's runs.
    pub async fn conformance(
        self,
        task: &Task,
        plan: &Plan,
        runs: &[Run],
    ) -> Result<Option<Conformance>> {
        let Some(pull) = &task.pull else {
            return Ok(None);
        };
        let checklist = self.0.checklists().of_task(task.id).await?;
        Ok(Some(Conformance::of_pull(
            task, plan, &checklist, pull, runs,
        )))
    }

    /// The keys of the reviews and comments that have been taken or set aside.
    pub async fn marked_feedback(self, id: TaskId) -> Result<Vec<String>> {
        Ok(
            sqlx::query_scalar!("SELECT key FROM feedback WHERE task_id = $1", id.0)
                .fetch_all(&self.0.pool)
                .await?,
        )
    }

    pub async fn command(self, id: TaskId, command: Command) -> Result<Task> {
        self.command_once(id, command, None).await
    }

    /// Does nothing if the task has already obeyed a command with this `client_id`.
    pub async fn command_once(
        self,
        id: TaskId,
        command: Command,
        client_id: Option<&str>,
    ) -> Result<Task> {
        let (mut tx, state) = self.open(Writer::Request, id).await?;
        if let Some(client_id) = client_id {
            require_text("client_id", client_id, limits::CLIENT_ID)?;
            let noted = sqlx::query!(
                "INSERT INTO task_requests VALUES ($1, $2) ON CONFLICT DO NOTHING",
                id.0,
                client_id
            );
            if noted.execute(tx.db()).await?.rows_affected() == 0 {
                return Ok(state.task);
            }
        }
        let state = obey(
            &mut tx,
            &state,
            command,
            self.0.actor.as_ref().map(|user| user.id),
        )
        .await?;
        tx.commit().await?;
        Ok(state.task)
    }

    pub async fn report(self, claim: &Claim, id: TaskId, news: ForgeNews) -> Result<Task> {
        Ok(self
            .decide(Writer::Job(claim), id, Input::Forge(news))
            .await?
            .task)
    }

    pub(crate) async fn decide(
        self,
        writer: Writer<'_>,
        id: TaskId,
        input: Input,
    ) -> Result<State> {
        let (mut tx, state) = self.open(writer, id).await?;
        let state = apply(&mut tx, &state, input).await?;
        tx.commit().await?;
        Ok(state)
    }

    /// Locks the task's conversation, and loads all that a decision needs.
    pub(crate) async fn open(self, writer: Writer<'_>, id: TaskId) -> Result<(Tx<'a>, State)> {
        let conversation =
            sqlx::query_scalar!("SELECT conversation_id FROM tasks WHERE id = $1", id.0);
        let conversation = conversation
            .fetch_optional(&self.0.pool)
            .await?
            .ok_or(Error::NotFound(Entity::Task))?;
        let mut tx = self.0.begin(conversation.into(), writer).await?;
        let state = load_state(&mut tx, id).await?;
        Ok((tx, state))
    }
}

pub(crate) async fn load_state(tx: &mut Tx<'_>, id: TaskId) -> Result<State> {
    let latest = runs::load_latest(tx.db(), id).await?;
    let (proofs, runs) = latest
        .into_iter()
        .partition(|run| run.kind == RunKind::Prove);
    Ok(State {
        task: load(tx.db(), id).await?,
        checklist: checklists::load_of_task(tx.db(), id).await?,
        runs,
        proofs,
    })
}

async fn load(db: impl PgExecutor<'_>, id: TaskId) -> Result<Task> {
    select_tasks!("WHERE id = $1", id.0)
        .fetch_optional(db)
        .await?
        .ok_or(Error::NotFound(Entity::Task))?
        .try_into()
}

/// A person's command, with its line in the audit trail.
pub(crate) async fn obey(
    tx: &mut Tx<'_>,
    before: &State,
    command: Command,
    by: Option<UserId>,
) -> Result<State> {
    let action = Act::action_of(&command);
    let state = apply(tx, before, Input::Command(command)).await?;
    audit::record(tx.db(), by, Act::on_task(action, &state.task)).await?;
    Ok(state)
}

/// The one place where a task, its runs and its checklist change.
pub(crate) async fn apply(tx: &mut Tx<'_>, before: &State, input: Input) -> Result<State> {
    let Decision { state, effects } = decide(before, input, tx.moment())?;
    if state.task != before.task {
        row::update(tx.db(), &state.task).await?;
    }
    if state.task.repo != before.task.repo {
        conversations::note_repos(tx.conversation, &[state.task.repo.key()], tx.db()).await?;
    }
    if state.task.stage == Stage::Completed && before.task.stage != Stage::Completed {
        audit::record(tx.db(), None, Act::on_task("task.merged", &state.task)).await?;
    }
    if state.checklist != before.checklist {
        checklists::save(
            tx.db(),
            state.task.user_id,
            &state.task.id.to_string(),
            Some(&state.checklist),
        )
        .await?;
    }
    let is_changed = |run: &&Run| !before.runs.contains(run) && !before.proofs.contains(run);
    let mut changed: Vec<_> = state
        .runs
        .iter()
        .chain(&state.proofs)
        .filter(is_changed)
        .collect();
    // An index allows one live run, so the one that ends goes first.
    changed.sort_by_key(|run| run.state != RunState::Ended);
    for run in &changed {
        runs::save(tx.db(), run).await?;
    }
    tx.carry_out(effects).await?;

    for earlier in before.runs.iter().chain(&before.proofs) {
        let now = changed.iter().find(|run| run.id == earlier.id);
        if let (Some(job), Some(error)) = (earlier.job(), now.and_then(|run| run.failure())) {
            jobs::note_failure(tx.db(), job, error).await?;
        }
    }
    Ok(state)
}

/// A key that is already there fails the whole change, so no feedback is ever taken twice.
pub(crate) async fn mark_feedback(
    db: &mut PgConnection,
    task: TaskId,
    keys: &[String],
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO feedback SELECT $1, unnest($2::text[])",
        task.0,
        keys
    )
    .execute(db)
    .await?;
    Ok(())
}
