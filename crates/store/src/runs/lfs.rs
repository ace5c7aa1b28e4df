//! The content of LFS files that runs have made, from their upload until a worker has pushed them.

use std::collections::BTreeSet;

use planloop_domain::{
    ids::{RunId, TaskId},
    lfs::Oid,
    limits,
    refusal::Refusal,
};
use sqlx::PgConnection;

use super::{RunPass, Runs};
use crate::{Result, tx::Writer};

impl Runs<'_> {
    pub async fn save_lfs(self, pass: &RunPass, oid: &Oid, content: &[u8]) -> Result<()> {
        let (mut tx, _) = self
            .0
            .tasks()
            .open(Writer::Runner(pass), pass.run.task_id)
            .await?;
        sqlx::query!(
            "INSERT INTO lfs_objects VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            pass.run.id.0,
            oid.as_str(),
            content
        )
        .execute(tx.db())
        .await?;
        let held = sqlx::query_scalar!(
            r#"SELECT sum(octet_length(content)) AS "bytes!" FROM lfs_objects WHERE run_id = $1"#,
            pass.run.id.0
        );
        // Those of the last checkpoint stay until the next one is saved.
        if held.fetch_one(tx.db()).await? > 2 * limits::LFS_BYTES as i64 {
            let limit = limits::LFS_BYTES >> 20;
            return Err(
                Refusal::too_large(format!("A run may add {limit} MB of LFS content.")).into(),
            );
        }
        tx.commit().await
    }

    pub async fn lfs_content(self, task: TaskId, oid: &Oid) -> Result<Option<Vec<u8>>> {
        let content = sqlx::query_scalar!(
            "SELECT content FROM lfs_objects JOIN runs ON id = run_id WHERE task_id = $1 AND oid = $2 LIMIT 1",
            task.0,
            oid.as_str()
        );
        Ok(content.fetch_optional(&self.0.pool).await?)
    }
}

pub(super) async fn keep_only(
    db: &mut PgConnection,
    run: RunId,
    wanted: &BTreeSet<Oid>,
) -> Result<()> {
    let wanted: Vec<_> = wanted.iter().map(|oid| oid.as_str().to_owned()).collect();
    sqlx::query!(
        "DELETE FROM lfs_objects WHERE run_id = $1 AND oid <> ALL($2)",
        run.0,
        &wanted
    )
    .execute(db)
    .await?;
    Ok(())
}

pub(crate) async fn drop_lfs(db: &mut PgConnection, task: TaskId) -> Result<()> {
    sqlx::query!(
        "DELETE FROM lfs_objects WHERE run_id IN (SELECT id FROM runs WHERE task_id = $1)",
        task.0
    )
    .execute(db)
    .await?;
    Ok(())
}
