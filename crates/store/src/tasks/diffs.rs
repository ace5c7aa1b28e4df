//! What a task has changed: on its branch, and in its kept work.

use planloop_domain::{
    diff::{Diff, FileChange},
    ids::TaskId,
    record,
    task::Task,
};
use sqlx::{PgConnection, types::Json};

use super::Tasks;
use crate::Result;

impl Tasks<'_> {
    /// What the branch adds to its base.
    pub async fn diff(self, id: TaskId) -> Result<Diff> {
        // A worker of an earlier release replaces the diff, and leaves the list.
        let row = sqlx::query!(
            r#"SELECT diff, cut, CASE WHEN cut THEN left_out ELSE '[]' END AS "left_out!: Json<Vec<FileChange>>"
               FROM task_diffs WHERE task_id = $1"#,
            id.0
        );
        let diff = row.fetch_optional(&self.0.pool).await?.map(|row| Diff {
            text: row.diff,
            left_out: row.left_out.0,
            is_cut: row.cut,
        });
        Ok(diff.unwrap_or_default())
    }

    /// The kept work that is not on the branch.
    pub async fn kept_diff(self, task: &Task) -> Result<Diff> {
        let Some(run) = task.kept_work else {
            return Ok(Diff::default());
        };
        let patch = self.0.runs().patch(run).await?;
        Ok(Diff::fitted(&record::readable(&patch)))
    }
}

pub(crate) async fn save_diff(db: &mut PgConnection, task: TaskId, diff: &Diff) -> Result<()> {
    sqlx::query!(
        "INSERT INTO task_diffs VALUES ($1, $2, $3, $4) ON CONFLICT (task_id) DO UPDATE SET diff = $2, cut = $3, left_out = $4",
        task.0,
        diff.text,
        diff.is_cut,
        Json(&diff.left_out) as _
    )
    .execute(db)
    .await?;
    Ok(())
}
