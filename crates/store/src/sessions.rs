//! Planning sessions and the revisions of their plans.

use chrono::{DateTime, Utc};
use planloop_domain::{
    event::EventBody,
    ids::{ConversationId, SessionId, UserId},
    inbox,
    job::Job,
    plan::{Author, Plan, Revision},
    refusal::Refusal,
    repo_name::{BranchChoice, RepoName, RepoRef},
    session::{Session, SessionEvent, SessionStatus},
    text,
};
use serde::Deserialize;
use sqlx::types::Json;

use crate::{Result, Store, found, inbox::Subject, rows, tx::Tx};

/// A session, with what the server keeps to itself.
#[derive(Debug, Clone, Deserialize)]
pub struct SessionRecord {
    #[serde(flatten)]
    pub session: Session,
    pub user_id: UserId,
    pub branch_choice: BranchChoice,
    /// The repository's outline and instructions, for the model.
    pub briefing: Option<String>,
    pub briefed: bool,
    pub start_when_approved: bool,
    pub issue_requests: i32,
    pub issue_requested_at: Option<DateTime<Utc>>,
}

pub struct NewSession<'a> {
    pub target: RepoRef,
    pub description: String,
    /// Cancel the active session, if there is one.
    pub replace: bool,
    /// Names the tool call, so that running it again finds the same session.
    pub call_key: Option<&'a str>,
}

/// Who made a revision, and on what.
#[derive(Clone, Copy)]
pub enum Proposer<'a> {
    Model { call_key: &'a str },
    User { base_revision: i32 },
}

pub struct RecentRepo {
    pub repo: RepoName,
    pub used_at: DateTime<Utc>,
}

async fn load(db: impl sqlx::PgExecutor<'_>, id: SessionId) -> Result<SessionRecord> {
    let row =
        sqlx::query_scalar!(r#"SELECT to_jsonb(s) AS "s!: Json<SessionRecord>" FROM sessions s WHERE id = $1"#, id.0);
    found(row.fetch_optional(db).await?, "planning session")
}

async fn load_latest(db: impl sqlx::PgExecutor<'_>, conversation: ConversationId) -> Result<Option<SessionRecord>> {
    let row = sqlx::query_scalar!(
        r#"SELECT to_jsonb(s) AS "s!: Json<SessionRecord>" FROM sessions s WHERE conversation_id = $1
           ORDER BY status = 'active' DESC, created_at DESC LIMIT 1"#,
        conversation.0
    );
    Ok(row.fetch_optional(db).await?.map(|row| row.0))
}

pub(crate) async fn load_revision(
    db: impl sqlx::PgExecutor<'_>,
    session: SessionId,
    revision: i32,
) -> Result<Revision> {
    let row = sqlx::query_scalar!(
        r#"SELECT to_jsonb(r) AS "r!: Json<Revision>" FROM revisions r WHERE session_id = $1 AND revision = $2"#,
        session.0,
        revision
    );
    found(row.fetch_optional(db).await?, "revision")
}

impl Store {
    pub async fn session(&self, id: SessionId) -> Result<SessionRecord> {
        load(&self.pool, id).await
    }

    pub async fn session_of(&self, user: UserId, id: SessionId) -> Result<Session> {
        let record = Some(self.session(id).await?).filter(|record| record.user_id == user);
        Ok(record.ok_or_else(|| Refusal::not_found("planning session"))?.session)
    }

    /// The active session or, if there is none, the newest.
    pub async fn latest_session(&self, conversation: ConversationId) -> Result<Option<SessionRecord>> {
        load_latest(&self.pool, conversation).await
    }

    /// Oldest first.
    pub async fn sessions(&self, conversation: ConversationId) -> Result<Vec<Session>> {
        let sessions = sqlx::query_scalar!(
            r#"SELECT to_jsonb(s) - 'briefing' AS "s!: Json<Session>" FROM sessions s
               WHERE conversation_id = $1 ORDER BY created_at"#,
            conversation.0
        );
        Ok(rows(sessions.fetch_all(&self.pool).await?))
    }

    pub async fn revision(&self, session: SessionId, revision: i32) -> Result<Revision> {
        load_revision(&self.pool, session, revision).await
    }

    pub async fn recent_repos(&self, user: UserId, limit: i64) -> Result<Vec<RecentRepo>> {
        let rows = sqlx::query!(
            "SELECT repo, used_at FROM recent_repos WHERE user_id = $1 ORDER BY used_at DESC LIMIT $2",
            user.0,
            limit
        );
        let rows = rows.fetch_all(&self.pool).await?.into_iter();
        Ok(rows.filter_map(|row| Some(RecentRepo { repo: row.repo.try_into().ok()?, used_at: row.used_at })).collect())
    }

    /// The keys of the repositories that an open session or task rests on, which the cache must keep.
    pub async fn repos_in_use(&self) -> Result<Vec<String>> {
        let repos = sqlx::query_scalar!(
            r#"SELECT lower(repo) AS "repo!" FROM sessions WHERE status = 'active'
               UNION SELECT lower(repo) FROM tasks WHERE status NOT IN ('completed', 'cancelled')"#
        );
        Ok(repos.fetch_all(&self.pool).await?)
    }

    pub(crate) async fn open_session(&self, id: SessionId) -> Result<(Tx<'_>, SessionRecord)> {
        let conversation = sqlx::query_scalar!("SELECT conversation_id FROM sessions WHERE id = $1", id.0);
        let conversation = conversation.fetch_optional(&self.pool).await?;
        let mut tx = self.begin(conversation.ok_or_else(|| Refusal::not_found("planning session"))?.into()).await?;
        let record = load(tx.db(), id).await?;
        Ok((tx, record))
    }

    pub async fn start_session(&self, conversation: ConversationId, new: NewSession<'_>) -> Result<SessionId> {
        let mut tx = self.begin(conversation).await?;
        let repeated = sqlx::query_scalar!(
            "SELECT id FROM sessions WHERE conversation_id = $1 AND call_key = $2",
            conversation.0,
            new.call_key
        );
        if let Some(id) = repeated.fetch_optional(tx.db()).await? {
            return Ok(id.into());
        }
        let first_seq = tx.turn_seq;
        let id = tx.start_session(new, first_seq).await?;
        tx.commit().await?;
        Ok(id)
    }

    pub async fn session_renamed(&self, id: SessionId, repo: &RepoName) -> Result<()> {
        sqlx::query!("UPDATE sessions SET repo = $2 WHERE id = $1 AND phase = 'cloning'", id.0, repo.as_str())
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn session_fetched(&self, id: SessionId, fetched: SessionEvent, briefing: &str) -> Result<()> {
        let (mut tx, mut record) = self.open_session(id).await?;
        record.briefing = Some(text::storable(briefing));
        tx.advance_session(&mut record, fetched).await?;
        sqlx::query!(
            "INSERT INTO recent_repos (user_id, repo) VALUES ($1, $2)
             ON CONFLICT (user_id, repo) DO UPDATE SET used_at = now()",
            record.user_id.0,
            record.session.repo.as_str()
        )
        .execute(tx.db())
        .await?;
        tx.commit().await
    }

    pub async fn session_fetch_failed(&self, id: SessionId, error: &str) -> Result<()> {
        let (mut tx, mut record) = self.open_session(id).await?;
        tx.advance_session(&mut record, SessionEvent::FetchFailed(text::error_text(error))).await?;
        tx.commit().await
    }

    pub async fn mark_briefed(&self, id: SessionId) -> Result<()> {
        sqlx::query!("UPDATE sessions SET briefed = true WHERE id = $1", id.0).execute(&self.pool).await?;
        Ok(())
    }

    /// Stores a plan that has passed its checks as the next revision.
    pub async fn add_revision(&self, id: SessionId, plan: Plan, proposer: Proposer<'_>) -> Result<Revision> {
        let (mut tx, mut record) = self.open_session(id).await?;
        let (author, call_key) = match proposer {
            Proposer::Model { call_key } => (Author::Model, Some(call_key)),
            Proposer::User { base_revision } => {
                record.session.require_newest(base_revision).map(|()| (Author::User, None))?
            }
        };
        let repeated = sqlx::query_scalar!(
            "SELECT revision FROM revisions WHERE session_id = $1 AND call_key = $2",
            id.0,
            call_key
        );
        if let Some(revision) = repeated.fetch_optional(tx.db()).await? {
            return load_revision(tx.db(), id, revision).await;
        }
        let revision = Revision {
            session_id: id,
            revision: record.session.revision.unwrap_or(0) + 1,
            text: plan.to_text(),
            plan,
            author,
            seq: tx.next_seq(),
            created_at: Utc::now(),
        };
        sqlx::query!(
            "INSERT INTO revisions VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            id.0,
            revision.revision,
            Json(&revision.plan) as _,
            revision.text,
            author.as_str(),
            revision.seq,
            call_key,
            revision.created_at
        )
        .execute(tx.db())
        .await?;
        let plan = Box::new(revision.plan.clone());
        tx.emit(&EventBody::PlanProposed { session_id: id, revision: revision.revision, plan, author })?;
        tx.advance_session(&mut record, SessionEvent::Proposed).await?;
        tx.commit().await?;
        Ok(revision)
    }

    /// Records a person's approval of one revision, and queues its issue.
    pub async fn approve(&self, id: SessionId, revision: i32, start: bool) -> Result<Session> {
        let (mut tx, mut record) = self.open_session(id).await?;
        record.start_when_approved = start;
        if tx.advance_session(&mut record, SessionEvent::Approve { revision }).await? {
            tx.enqueue(Job::FileIssue(id)).await?;
        }
        tx.commit().await?;
        Ok(record.session)
    }

    pub async fn cancel_session(&self, id: SessionId) -> Result<Session> {
        let (mut tx, mut record) = self.open_session(id).await?;
        if tx.advance_session(&mut record, SessionEvent::Cancel).await? {
            tx.enqueue(Job::Compact(record.session.conversation_id)).await?;
        }
        tx.commit().await?;
        Ok(record.session)
    }
}

impl Tx<'_> {
    pub(crate) async fn start_session(&mut self, new: NewSession<'_>, first_seq: i64) -> Result<SessionId> {
        let conversation = self.conversation;
        let latest = load_latest(self.db(), conversation).await?;
        if let Some(mut active) = latest.filter(|record| record.session.status == SessionStatus::Active) {
            if !new.replace {
                let message = format!(
                    "A planning session for {} is already active (\"{}\"). Approve, cancel or replace it first.",
                    active.session.repo,
                    text::one_line(&active.session.description, 100)
                );
                return Err(Refusal::conflict("session_active", message).into());
            }
            self.advance_session(&mut active, SessionEvent::Cancel).await?;
        }
        let session = Session::new(conversation, new.target.repo, new.description, first_seq);
        sqlx::query!(
            "INSERT INTO sessions
                 (id, conversation_id, user_id, status, phase, repo, description, branch_choice, call_key, first_seq, created_at)
             VALUES ($1, $2, $3, 'active', 'cloning', $4, $5, $6, $7, $8, $9)",
            session.id.0,
            conversation.0,
            self.user.0,
            session.repo.as_str(),
            session.description,
            Json(&new.target.branch) as _,
            new.call_key,
            session.first_seq,
            session.created_at
        )
        .execute(self.db())
        .await?;
        let id = session.id;
        self.emit(&EventBody::SessionUpdated { session: session.into() })?;
        self.enqueue(Job::FetchRepo(id)).await?;
        Ok(id)
    }

    /// The one place where a session changes. Returns whether it did.
    pub(crate) async fn advance_session(&mut self, record: &mut SessionRecord, event: SessionEvent) -> Result<bool> {
        let session = &mut record.session;
        if !session.apply(event)? {
            return Ok(false);
        }
        session.last_seq = (session.status != SessionStatus::Active).then(|| self.next_seq());
        let title = sqlx::query_scalar!(
            "UPDATE sessions SET status = $2, phase = $3, repo = $4, base_branch = $5, commit = $6, revision = $7,
                 task_id = $8, error = $9, last_seq = $10, briefing = $11, start_when_approved = $12
             WHERE id = $1
             RETURNING (SELECT plan ->> 'title' FROM revisions WHERE session_id = $1 AND revision = $7)",
            session.id.0,
            session.status.as_str(),
            session.phase.map(|phase| phase.as_str()),
            session.repo.as_str(),
            session.base_branch,
            session.commit,
            session.revision,
            session.task_id.map(|id| id.0),
            session.error,
            session.last_seq,
            record.briefing,
            record.start_when_approved
        );
        let title = title.fetch_one(self.db()).await?.unwrap_or_default();
        let subject = Subject { session: session.id, task: None, title: &title, repo: &session.repo };
        self.set_inbox(subject, inbox::for_session(session)).await?;
        self.emit(&EventBody::SessionUpdated { session: session.clone().into() })?;
        Ok(true)
    }
}
