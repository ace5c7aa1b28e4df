//! The five plan tools, for chat, runner, HTTP and MCP alike.

use planloop_domain::{
    checklist::{Checklist, Command, PlanToolResult},
    ids::{TaskId, UserId},
    refusal::Refusal,
};
use sqlx::types::Json;

use crate::{Result, Store};

struct Stored {
    checklist: Json<Checklist>,
    task_id: Option<uuid::Uuid>,
}

async fn load(db: impl sqlx::PgExecutor<'_>, user: UserId, key: &str) -> Result<Option<Stored>> {
    let stored = sqlx::query_as!(
        Stored,
        r#"SELECT checklist AS "checklist: _", task_id FROM checklists WHERE user_id = $1 AND key = $2"#,
        user.0,
        key
    );
    Ok(stored.fetch_optional(db).await?)
}

async fn apply(db: &mut sqlx::PgConnection, user: UserId, key: &str, command: Command) -> Result<PlanToolResult> {
    let result = command.apply(load(&mut *db, user, key).await?.map(|stored| stored.checklist.0))?;
    let write = match &result.plan {
        Some(checklist) => sqlx::query!(
            "INSERT INTO checklists (user_id, key, checklist) VALUES ($1, $2, $3)
             ON CONFLICT (user_id, key) DO UPDATE SET checklist = $3",
            user.0,
            key,
            Json(checklist) as _
        ),
        None => sqlx::query!("DELETE FROM checklists WHERE user_id = $1 AND key = $2", user.0, key),
    };
    write.execute(db).await?;
    Ok(result)
}

impl Store {
    pub async fn run_plan_tool(&self, user: UserId, key: &str, command: Command) -> Result<PlanToolResult> {
        let stored = load(&self.pool, user, key).await?;
        match (command, stored.as_ref().and_then(|stored| stored.task_id)) {
            (Command::Status, _) => Ok(Command::Status.apply(stored.map(|stored| stored.checklist.0))?),
            (Command::Update(_) | Command::Delete, Some(_)) => {
                let message = "These are a task's approved steps. They can be ticked, but not rewritten or deleted.";
                Err(Refusal::conflict("plan_is_approved", message).into())
            }
            (command, Some(task)) => self.tick_task(task.into(), key, command).await,
            (command, None) => {
                let mut tx = self.pool.begin().await?;
                // A row lock would not cover two callers that both create the checklist.
                sqlx::query!("SELECT pg_advisory_xact_lock(hashtextextended($1::uuid::text || $2, 0))", user.0, key)
                    .execute(&mut *tx)
                    .await?;
                let result = apply(&mut tx, user, key, command).await?;
                tx.commit().await?;
                Ok(result)
            }
        }
    }

    async fn tick_task(&self, task: TaskId, key: &str, command: Command) -> Result<PlanToolResult> {
        let (mut tx, mut record) = self.open_task(task).await?;
        let result = apply(tx.db(), record.user_id, key, command).await?;
        record.task.steps_completed = result.plan.as_ref().map_or(0, |checklist| checklist.completed as i32);
        tx.save_task(&mut record).await?;
        tx.mirror(task).await?;
        tx.commit().await?;
        Ok(result)
    }

    pub async fn task_checklist(&self, task: TaskId) -> Result<Checklist> {
        let row = sqlx::query_scalar!(
            r#"SELECT checklist AS "c: Json<Checklist>" FROM checklists WHERE task_id = $1"#,
            task.0
        );
        crate::found(row.fetch_optional(&self.pool).await?, "task")
    }
}
