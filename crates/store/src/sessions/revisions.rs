//! The revisions of a session's plan.

use planloop_domain::{
    ids::SessionId,
    plan::{Author, Plan, Revision},
    workflow::session::{Input, Proposal},
};
use sqlx::{PgConnection, PgExecutor, types::Json};

use super::{Sessions, apply};
use crate::{Entity, Error, Result, error::decode, turns::Lease, tx::Writer};

impl Sessions<'_> {
    pub async fn revision(self, session: SessionId, revision: i32) -> Result<Revision> {
        load(&self.0.pool, session, revision).await
    }

    /// Stores a person's edit of revision `edited`.
    pub async fn edit(self, id: SessionId, plan: Plan, edited: i32) -> Result<Revision> {
        let proposal = Proposal {
            plan,
            author: Author::User,
            seen: Some(edited),
            call_key: None,
        };
        self.add_revision(Writer::Request, id, proposal).await
    }

    /// Stores the model's plan. A call that is run again finds the revision that it made.
    pub async fn propose(
        self,
        lease: &Lease,
        id: SessionId,
        plan: Plan,
        seen: Option<i32>,
        call_key: String,
    ) -> Result<Revision> {
        let proposal = Proposal {
            plan,
            author: Author::Model,
            seen,
            call_key: Some(call_key),
        };
        self.add_revision(Writer::Turn(lease), id, proposal).await
    }

    async fn add_revision(
        self,
        writer: Writer<'_>,
        id: SessionId,
        proposal: Proposal,
    ) -> Result<Revision> {
        let (mut tx, session) = self.open(writer, id).await?;
        let repeated = sqlx::query_scalar!(
            "SELECT revision FROM revisions WHERE session_id = $1 AND call_key = $2",
            id.0,
            proposal.call_key
        );
        let number = match repeated.fetch_optional(tx.db()).await? {
            Some(number) => number,
            None => apply(&mut tx, &session, Input::Proposal(proposal))
                .await?
                .revision
                .unwrap_or_default(),
        };
        let revision = load(tx.db(), id, number).await?;
        tx.commit().await?;
        Ok(revision)
    }
}

async fn load(db: impl PgExecutor<'_>, session_id: SessionId, revision: i32) -> Result<Revision> {
    let row = sqlx::query!(
        r#"SELECT plan AS "plan: Json<Plan>", text, author, seq, created_at FROM revisions
           WHERE session_id = $1 AND revision = $2"#,
        session_id.0,
        revision
    );
    let row = row
        .fetch_optional(db)
        .await?
        .ok_or(Error::NotFound(Entity::Revision))?;
    Ok(Revision {
        session_id,
        revision,
        plan: row.plan.0,
        text: row.text,
        author: decode("revisions.author", &row.author)?,
        seq: row.seq,
        created_at: row.created_at,
    })
}

pub(crate) async fn save_revision(
    db: &mut PgConnection,
    revision: &Revision,
    call_key: Option<&str>,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO revisions VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        revision.session_id.0,
        revision.revision,
        Json(&revision.plan) as _,
        revision.text,
        revision.author.to_string(),
        revision.seq,
        call_key,
        revision.created_at
    )
    .execute(db)
    .await?;
    Ok(())
}
