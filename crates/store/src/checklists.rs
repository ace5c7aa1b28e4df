//! The five plan tools, for chat, runner, HTTP and MCP alike.

use planloop_domain::{
    checklist::{Checklist, Command, PlanToolResult},
    ids::{TaskId, UserId},
    workflow::task::Input,
};
use sqlx::{PgConnection, PgExecutor, types::Json};

use crate::{Entity, Error, Result, Store, runs::RunPass, tasks, tx::Writer};

#[derive(Clone, Copy)]
pub struct Checklists<'a>(pub(crate) &'a Store);

struct ChecklistRow {
    checklist: Json<Checklist>,
    task_id: Option<uuid::Uuid>,
}

impl Checklists<'_> {
    pub async fn of_task(self, task: TaskId) -> Result<Checklist> {
        load_of_task(&self.0.pool, task).await
    }

    pub async fn command(
        self,
        user: UserId,
        key: &str,
        command: Command,
    ) -> Result<PlanToolResult> {
        let stored = load(&self.0.pool, user, key).await?;
        if command == Command::Status {
            return Ok(command.apply(stored.map(|stored| stored.checklist.0))?);
        }
        if let Some(task) = stored.and_then(|stored| stored.task_id) {
            return self.tick(Writer::Request, task.into(), command).await;
        }

        let mut tx = self.0.pool.begin().await?;
        // A row lock would not cover two callers that both create the checklist.
        sqlx::query!(
            "SELECT pg_advisory_xact_lock(hashtextextended($1::uuid::text || $2, 0))",
            user.0,
            key
        )
        .execute(&mut *tx)
        .await?;
        let result = command.apply(
            load(&mut *tx, user, key)
                .await?
                .map(|stored| stored.checklist.0),
        )?;
        save(&mut tx, user, key, result.plan.as_ref()).await?;
        tx.commit().await?;
        Ok(result)
    }

    pub async fn command_in_run(self, pass: &RunPass, command: Command) -> Result<PlanToolResult> {
        self.tick(Writer::Runner(pass), pass.run.task_id, command)
            .await
    }

    async fn tick(
        self,
        writer: Writer<'_>,
        task: TaskId,
        command: Command,
    ) -> Result<PlanToolResult> {
        let (mut tx, state) = self.0.tasks().open(writer, task).await?;
        let result = command.apply_to_approved(state.checklist.clone())?;
        if let Some(checklist) = result.plan.clone() {
            tasks::apply(&mut tx, &state, Input::Ticked(checklist)).await?;
        }
        tx.commit().await?;
        Ok(result)
    }
}

async fn load(db: impl PgExecutor<'_>, user: UserId, key: &str) -> Result<Option<ChecklistRow>> {
    let stored = sqlx::query_as!(
        ChecklistRow,
        r#"SELECT checklist AS "checklist: _", task_id FROM checklists WHERE user_id = $1 AND key = $2"#,
        user.0,
        key
    );
    Ok(stored.fetch_optional(db).await?)
}

pub(crate) async fn load_of_task(db: impl PgExecutor<'_>, task: TaskId) -> Result<Checklist> {
    let row = sqlx::query_scalar!(
        r#"SELECT checklist AS "c: Json<Checklist>" FROM checklists WHERE task_id = $1"#,
        task.0
    );
    Ok(row
        .fetch_optional(db)
        .await?
        .ok_or(Error::NotFound(Entity::Task))?
        .0)
}

/// `None` deletes it.
pub(crate) async fn save(
    db: &mut PgConnection,
    user: UserId,
    key: &str,
    checklist: Option<&Checklist>,
) -> Result<()> {
    let write = match checklist {
        Some(checklist) => sqlx::query!(
            "INSERT INTO checklists (user_id, key, checklist) VALUES ($1, $2, $3)
             ON CONFLICT (user_id, key) DO UPDATE SET checklist = $3",
            user.0,
            key,
            Json(checklist) as _
        ),
        None => sqlx::query!(
            "DELETE FROM checklists WHERE user_id = $1 AND key = $2",
            user.0,
            key
        ),
    };
    write.execute(db).await?;
    Ok(())
}
