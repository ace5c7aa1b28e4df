//! Planning sessions. Each change loads the session, has the workflow decide, and saves the outcome.

mod revisions;
mod row;
mod submissions;

use std::time::Duration;

use planloop_domain::{
    environment::repo_file::RepoFile,
    ids::{ConversationId, SessionId, UserId},
    job::Job,
    session::Session,
    workflow::{
        Decision,
        session::{Command, Input, NewSession, News, begin, decide},
    },
};
use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor};

pub(crate) use self::revisions::save_revision;
use self::row::select_sessions;
use crate::{
    Entity, Error, Result, Store, conversations,
    jobs::Claim,
    paging::PAGE,
    turns::Lease,
    tx::{Tx, Writer},
    users,
};

#[derive(Clone, Copy)]
pub struct Sessions<'a>(pub(crate) &'a Store);

/// The repository's outline and instructions, for the model.
pub struct Briefing {
    pub text: String,
    pub was_given: bool,
    /// `None` for a session that began before repositories could describe themselves.
    pub repo_file: Option<RepoFile>,
}

impl<'a> Sessions<'a> {
    pub async fn get(self, id: SessionId) -> Result<Session> {
        load(&self.0.pool, id).await
    }

    pub async fn get_own(self, user: UserId, id: SessionId) -> Result<Session> {
        Some(self.get(id).await?)
            .filter(|session| session.user_id == user)
            .ok_or(Error::NotFound(Entity::Session))
    }

    /// The active session or, if there is none, the newest.
    pub async fn latest(self, conversation: ConversationId) -> Result<Option<Session>> {
        load_latest(&self.0.pool, conversation).await
    }

    /// Oldest first.
    pub async fn list(self, conversation: ConversationId) -> Result<Vec<Session>> {
        let rows = select_sessions!(
            "WHERE conversation_id = $1 ORDER BY created_at",
            conversation.0
        );
        rows.fetch_all(&self.0.pool)
            .await?
            .into_iter()
            .map(Session::try_from)
            .collect()
    }

    /// The user's sessions whose plans wait for approval, newest first.
    pub async fn awaiting_approval(self, user: UserId) -> Result<Vec<Session>> {
        let rows = select_sessions!(
            "WHERE user_id = $1 AND status = 'active' AND revision IS NOT NULL ORDER BY id DESC LIMIT $2",
            user.0,
            PAGE
        );
        rows.fetch_all(&self.0.pool)
            .await?
            .into_iter()
            .map(Session::try_from)
            .collect()
    }

    /// `None` until the repository is fetched.
    pub async fn briefing(self, id: SessionId) -> Result<Option<Briefing>> {
        let row = sqlx::query!(
            r#"SELECT briefing AS "text!", briefed, repo_file AS "repo_file: Json<RepoFile>"
               FROM sessions WHERE id = $1 AND briefing IS NOT NULL"#,
            id.0
        );
        Ok(row.fetch_optional(&self.0.pool).await?.map(|row| Briefing {
            text: row.text,
            was_given: row.briefed,
            repo_file: row.repo_file.map(|file| file.0),
        }))
    }

    pub async fn mark_briefed(self, lease: &Lease, id: SessionId) -> Result<()> {
        let mut tx = self
            .0
            .begin(lease.conversation, Writer::Turn(lease))
            .await?;
        sqlx::query!("UPDATE sessions SET briefed = true WHERE id = $1", id.0)
            .execute(tx.db())
            .await?;
        tx.commit().await
    }

    /// A call that is run again finds the session that it started.
    pub async fn start(self, lease: &Lease, new: NewSession) -> Result<SessionId> {
        let mut tx = self
            .0
            .begin(lease.conversation, Writer::Turn(lease))
            .await?;
        let repeated = sqlx::query_scalar!(
            "SELECT id FROM sessions WHERE conversation_id = $1 AND call_key = $2",
            lease.conversation.0,
            new.call_key
        );
        if let Some(id) = repeated.fetch_optional(tx.db()).await? {
            return Ok(id.into());
        }
        let first_seq = tx.turn_seq;
        let id = start(&mut tx, new, first_seq).await?;
        tx.commit().await?;
        Ok(id)
    }

    pub async fn command(self, id: SessionId, command: Command) -> Result<Session> {
        self.decide(Writer::Request, id, Input::Command(command))
            .await
    }

    /// A command that the user gave in words.
    pub async fn command_in_turn(
        self,
        lease: &Lease,
        id: SessionId,
        command: Command,
    ) -> Result<Session> {
        self.decide(Writer::Turn(lease), id, Input::Command(command))
            .await
    }

    pub async fn report(self, claim: &Claim, id: SessionId, news: News) -> Result<Session> {
        self.decide(Writer::Job(claim), id, Input::News(news)).await
    }

    /// Treats the last request for an issue as sent just now, so that the session's job looks for it once more.
    /// It takes no lease, being for the worker that has lost one.
    pub async fn look_for_late_issue(self, id: SessionId) -> Result<()> {
        let (mut tx, _) = self.open(Writer::Request, id).await?;
        sqlx::query!(
            "UPDATE sessions SET issue_requested_at = now() WHERE id = $1",
            id.0
        )
        .execute(tx.db())
        .await?;
        tx.enqueue(Job::FileIssue(id), Duration::ZERO).await?;
        tx.commit().await
    }

    async fn decide(self, writer: Writer<'_>, id: SessionId, input: Input) -> Result<Session> {
        let (mut tx, session) = self.open(writer, id).await?;
        let session = apply(&mut tx, &session, input).await?;
        tx.commit().await?;
        Ok(session)
    }

    async fn open(self, writer: Writer<'_>, id: SessionId) -> Result<(Tx<'a>, Session)> {
        let conversation =
            sqlx::query_scalar!("SELECT conversation_id FROM sessions WHERE id = $1", id.0);
        let conversation = conversation
            .fetch_optional(&self.0.pool)
            .await?
            .ok_or(Error::NotFound(Entity::Session))?;
        let mut tx = self.0.begin(conversation.into(), writer).await?;
        let session = load(tx.db(), id).await?;
        Ok((tx, session))
    }
}

async fn load(db: impl PgExecutor<'_>, id: SessionId) -> Result<Session> {
    let row = select_sessions!("WHERE id = $1", id.0)
        .fetch_optional(db)
        .await?;
    row.ok_or(Error::NotFound(Entity::Session))?.try_into()
}

pub(crate) async fn load_latest(
    db: impl PgExecutor<'_>,
    conversation: ConversationId,
) -> Result<Option<Session>> {
    let row = select_sessions!(
        "WHERE conversation_id = $1 ORDER BY status = 'active' DESC, created_at DESC LIMIT 1",
        conversation.0
    );
    row.fetch_optional(db)
        .await?
        .map(Session::try_from)
        .transpose()
}

/// The one place where a session changes.
async fn apply(tx: &mut Tx<'_>, before: &Session, input: Input) -> Result<Session> {
    let Decision {
        state: session,
        effects,
    } = decide(before, input, tx.moment())?;
    if session != *before {
        row::update(tx.db(), &session).await?;
    }
    if session.repo != before.repo && before.commit.is_some() {
        conversations::note_repos(tx.conversation, &[session.repo.key()], tx.db()).await?;
    }
    tx.carry_out(effects).await?;
    Ok(session)
}

pub(crate) async fn start(tx: &mut Tx<'_>, new: NewSession, first_seq: i64) -> Result<SessionId> {
    let conversation = tx.conversation;
    if let Some(latest) = load_latest(tx.db(), conversation).await? {
        apply(
            tx,
            &latest,
            Input::Successor {
                replace: new.replace,
            },
        )
        .await?;
    }
    let call_key = new.call_key.clone();
    let owner = tx.user;
    let asker = users::person(tx.db(), owner).await?;
    let Decision {
        state: session,
        effects,
    } = begin(conversation, asker, new, first_seq, tx.moment());
    row::insert(tx.db(), &session, call_key.as_deref()).await?;
    tx.carry_out(effects).await?;
    Ok(session.id)
}

pub(crate) async fn save_briefing(
    db: &mut PgConnection,
    id: SessionId,
    text: &str,
    repo_file: &RepoFile,
) -> Result<()> {
    sqlx::query!(
        "UPDATE sessions SET briefing = $2, repo_file = $3 WHERE id = $1",
        id.0,
        text,
        Json(repo_file) as _
    )
    .execute(db)
    .await?;
    Ok(())
}
