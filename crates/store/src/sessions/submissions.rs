//! Plans that users' own agents send. The job that fetches the repository checks them.

use planloop_domain::{
    ids::{SessionId, UserId},
    limits,
    plan::Plan,
    repo_name::RepoRef,
    session::Session,
    text,
    workflow::session::NewSession,
};
use sha2::{Digest, Sha256};
use sqlx::types::Json;

use super::{Sessions, start};
use crate::Result;

impl Sessions<'_> {
    /// Opens a conversation and a session for the plan. While that is active, the same submission finds it again.
    pub async fn submit(self, user: UserId, target: RepoRef, plan: &Plan) -> Result<Session> {
        let whole =
            serde_json::to_vec(&(user, target.repo.key(), &target.branch, target.issue, plan))?;
        let key = format!("submission:{}", hex::encode(Sha256::digest(whole)));

        let mut db = self.0.pool.begin().await?;
        sqlx::query!("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", key)
            .execute(&mut *db)
            .await?;
        let earlier = sqlx::query_scalar!(
            "SELECT id FROM sessions WHERE user_id = $1 AND status = 'active' AND call_key = $2",
            user.0,
            key
        );
        if let Some(id) = earlier.fetch_optional(&mut *db).await? {
            return super::load(&mut *db, id.into()).await;
        }

        let title = text::one_line(&plan.title, limits::TITLE);
        let mut tx = self.0.begin_new(db, user, &title).await?;
        let new = NewSession {
            target,
            description: title,
            replace: false,
            call_key: Some(key),
        };
        let id = start(&mut tx, new, 1).await?;
        sqlx::query!(
            "UPDATE sessions SET submission = $2 WHERE id = $1",
            id.0,
            Json(plan) as _
        )
        .execute(tx.db())
        .await?;
        tx.commit().await?;
        self.get(id).await
    }

    /// The submitted plan, while it is still to be checked.
    pub async fn unchecked_submission(self, id: SessionId) -> Result<Option<Plan>> {
        let plan = sqlx::query_scalar!(
            r#"SELECT submission AS "plan!: Json<Plan>" FROM sessions
            WHERE id = $1 AND phase = 'planning' AND revision IS NULL AND submission IS NOT NULL"#,
            id.0
        );
        Ok(plan.fetch_optional(&self.0.pool).await?.map(|plan| plan.0))
    }
}
