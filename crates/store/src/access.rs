//! What the forge allows a user. Only workers hold its credential, so a question is a row that one of them answers.
//!
//! It is no job: a paused or busy queue must not lock everyone out.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use chrono::{DateTime, TimeDelta, Utc};
use planloop_domain::{
    access::{Grant, Level, Permits, RepoAccess},
    conversation::Conversation,
    ids::{ConversationId, UserId},
    refusal::{Refusal, RefusalKind},
    repo_name::RepoName,
    text,
};

use crate::{Entity, Error, Result, Store, bus::Signal, error::decode};

/// Longer than a worker gives the forge.
const WAIT: Duration = Duration::from_secs(10);
const LOOK_EVERY: Duration = Duration::from_millis(40);
/// An answer of this age is asked for again, while it still serves.
const RENEW: TimeDelta = TimeDelta::seconds(25);
/// For this long after a failure, the forge is left alone.
const REST: TimeDelta = TimeDelta::seconds(3);

const UNANSWERED: &str =
    "No worker of the forge queue with PLANLOOP_REPO_ACCESS=forge has answered.";

/// How old an answer may be.
#[derive(Clone, Copy)]
pub enum Freshness {
    /// For looking at things. With a socket's own interval, it stays under a minute.
    Recent,
    /// For an act.
    Now,
}

impl Freshness {
    fn age(self) -> TimeDelta {
        TimeDelta::seconds(match self {
            Self::Recent => 45,
            Self::Now => 0,
        })
    }
}

/// What may `account` do with `repo`?
pub struct Question {
    pub account: String,
    pub repo: RepoName,
    taken_at: DateTime<Utc>,
}

/// What is known of some repositories at one moment.
#[derive(Default)]
struct Known {
    levels: HashMap<String, Level>,
    to_ask: Vec<String>,
    failure: Option<String>,
    is_pending: bool,
}

#[derive(Clone, Copy)]
pub struct Access<'a>(pub(crate) &'a Store);

impl Access<'_> {
    pub fn mode(self) -> RepoAccess {
        match self.0.deciding_forge {
            Some(_) => RepoAccess::Forge,
            None => RepoAccess::Shared,
        }
    }

    /// `user`, where users differ in what they may read.
    pub fn reader(self, user: UserId) -> Option<UserId> {
        (self.mode() == RepoAccess::Forge).then_some(user)
    }

    /// The conversation, if `user` may see it, and what they may do there.
    pub async fn enter(
        self,
        user: UserId,
        id: ConversationId,
        freshness: Freshness,
    ) -> Result<(Conversation, Grant)> {
        let conversation = self.0.conversations().get_for(user, id).await?;
        let grant = Grant {
            seat: conversation.seat,
            permits: self.permits(user, &conversation.repos, freshness).await?,
        };
        if grant.hides(&conversation.repos) {
            return Err(Error::NotFound(Entity::Conversation));
        }
        for repo in &conversation.repos {
            grant.permits.require(Level::Read, repo)?;
        }
        Ok((conversation, grant))
    }

    /// Refused unless `user` may read all that their own conversation has shown.
    pub async fn require_own(self, user: UserId, id: ConversationId) -> Result<()> {
        match self.mode() {
            RepoAccess::Shared => Ok(()),
            RepoAccess::Forge => self.enter(user, id, Freshness::Recent).await.map(drop),
        }
    }

    pub async fn require(
        self,
        user: UserId,
        needed: Level,
        repo: &RepoName,
        freshness: Freshness,
    ) -> Result<()> {
        let permits = self.permits(user, &[repo.key()], freshness).await?;
        Ok(permits.require(needed, repo.as_str())?)
    }

    /// Drops the items whose repository `user` may not read.
    pub async fn sift<T>(
        self,
        user: UserId,
        items: &mut Vec<T>,
        repo_of: impl Fn(&T) -> &str,
    ) -> Result<Permits> {
        let repos: Vec<_> = items.iter().map(|item| repo_of(item).to_owned()).collect();
        let permits = self.permits_for_list(user, &repos).await?;
        items.retain(|item| permits.reads(repo_of(item)));
        Ok(permits)
    }

    /// Refused if the forge cannot say of one of them.
    pub async fn permits(
        self,
        user: UserId,
        repos: &[String],
        freshness: Freshness,
    ) -> Result<Permits> {
        match self.find_out(user, repos, freshness).await? {
            (permits, None) => Ok(permits),
            (_, Some(failure)) => Err(cannot_say(&failure).into()),
        }
    }

    /// Refused only if the forge can say of none. One broken repository hides its own items, and no others.
    pub async fn permits_for_list(self, user: UserId, repos: &[String]) -> Result<Permits> {
        match self.find_out(user, repos, Freshness::Recent).await? {
            (Permits::Told(levels), Some(failure)) if levels.is_empty() => {
                Err(cannot_say(&failure).into())
            }
            (permits, _) => Ok(permits),
        }
    }

    /// What the forge has said, and why it has not said the rest.
    async fn find_out(
        self,
        user: UserId,
        repos: &[String],
        freshness: Freshness,
    ) -> Result<(Permits, Option<String>)> {
        let Some(issuer) = &self.0.deciding_forge else {
            return Ok((Permits::Everything, None));
        };
        let account = sqlx::query!(
            r#"SELECT subject, now() AS "now!" FROM accounts WHERE user_id = $1 AND provider = 'forge' AND issuer = $2"#,
            user.0,
            &**issuer
        );
        let Some(account) = account.fetch_optional(&self.0.pool).await? else {
            return Ok((Permits::Unlinked, None));
        };
        // One order keeps two askers from deadlocking.
        let mut keys: Vec<_> = repos.iter().map(|repo| repo.to_ascii_lowercase()).collect();
        keys.sort();
        keys.dedup();

        let since = account.now - freshness.age();
        let deadline = Instant::now() + WAIT;
        loop {
            let known = self.known(&account.subject, &keys, since).await?;
            self.ask(&account.subject, &known.to_ask).await?;
            if !known.is_pending {
                return Ok((Permits::Told(known.levels), known.failure));
            }
            if Instant::now() > deadline {
                return Ok((
                    Permits::Told(known.levels),
                    known.failure.or(Some(UNANSWERED.into())),
                ));
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    async fn known(self, account: &str, keys: &[String], since: DateTime<Utc>) -> Result<Known> {
        let rows = sqlx::query!(
            r#"SELECT key AS "key!", level, checked_at, error, failed_at, coalesce(wanted, false) AS "wanted!", now() AS "now!"
               FROM unnest($2::text[]) WITH ORDINALITY AS asked(key, place)
               LEFT JOIN permissions ON account = $1 AND repo = key ORDER BY place"#,
            account,
            keys
        );
        let mut known = Known::default();
        for row in rows.fetch_all(&self.0.pool).await? {
            let level = row.level.filter(|_| row.checked_at >= Some(since));
            let has_just_failed = row.failed_at > Some(row.now - REST);
            let is_due = level.is_none() || row.checked_at < Some(row.now - RENEW);
            if is_due && !row.wanted && !has_just_failed {
                known.to_ask.push(row.key.clone());
            }
            match level {
                Some(level) => drop(
                    known
                        .levels
                        .insert(row.key, decode("permissions.level", &level)?),
                ),
                None if has_just_failed => known.failure = row.error,
                None => known.is_pending = true,
            }
        }
        Ok(known)
    }

    async fn ask(self, account: &str, keys: &[String]) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        sqlx::query!(
            "INSERT INTO permissions (account, repo) SELECT $1, unnest($2::text[])
             ON CONFLICT (account, repo) DO UPDATE SET wanted = true, wanted_at = now()",
            account,
            keys
        )
        .execute(&self.0.pool)
        .await?;
        self.0.bus.signal(Signal::AskForge);
        Ok(())
    }

    /// Takes up to `most` questions. One that is not answered within `time` goes to another worker.
    pub async fn take_questions(self, most: usize, time: Duration) -> Result<Vec<Question>> {
        let rows = sqlx::query!(
            r#"WITH chosen AS MATERIALIZED (
                   SELECT account, repo FROM permissions WHERE wanted AND (taken_until IS NULL OR taken_until < now())
                   ORDER BY wanted_at LIMIT $1 FOR UPDATE SKIP LOCKED
               )
               UPDATE permissions p SET taken_until = now() + make_interval(secs => $2) FROM chosen
               WHERE (p.account, p.repo) = (chosen.account, chosen.repo) RETURNING p.account, p.repo, now() AS "now!""#,
            most as i64,
            time.as_secs_f64()
        );
        let questions = rows.fetch_all(&self.0.pool).await?.into_iter().map(|row| {
            Ok(Question {
                account: row.account,
                repo: decode("permissions.repo", &row.repo)?,
                taken_at: row.now,
            })
        });
        questions.collect()
    }

    /// An answer dates from when its question was taken, so a worker that was frozen cannot pass an old one for new.
    pub async fn answer(self, question: &Question, answer: Result<Level, String>) -> Result<()> {
        sqlx::query!(
            "UPDATE permissions SET wanted = false, taken_until = NULL, level = coalesce($4, level), error = $5,
                 checked_at = CASE WHEN $4 IS NULL THEN checked_at ELSE $3 END,
                 failed_at = CASE WHEN $4 IS NULL THEN now() END
             WHERE account = $1 AND repo = $2 AND (checked_at IS NULL OR checked_at < $3)",
            question.account,
            question.repo.key(),
            question.taken_at,
            answer.as_ref().ok().map(Level::to_string),
            answer.as_ref().err().map(|error| text::error_text(error))
        )
        .execute(&self.0.pool)
        .await?;
        Ok(())
    }
}

fn cannot_say(why: &str) -> Refusal {
    let message = format!(
        "planloop cannot tell what the forge allows you, so it allows nothing for now. {why}"
    );
    Refusal::new(RefusalKind::Unavailable, "access_unknown", message)
}
