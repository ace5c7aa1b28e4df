//! `/planloop` comments on issues, and the repositories that are watched for them.

use std::time::Duration;

use chrono::{DateTime, Utc};
use planloop_domain::{
    event::EventBody,
    ids::{ConversationId, MentionId, UserId},
    issue::Mention,
    job::{Job, Queue},
    limits,
    repo_name::{BranchChoice, RepoName, RepoRef},
    task::Link,
    text,
    workflow::session::NewSession,
};
use sqlx::PgExecutor;

use crate::{Result, Store, bus::Signal, error::decode, jobs::Claim, sessions, tx::Writer};

#[derive(Clone, Copy)]
pub struct Mentions<'a>(pub(crate) &'a Store);

pub struct Watch {
    pub repo: RepoName,
    /// Comments from before this are not answered.
    pub started_at: DateTime<Utc>,
    pub read_until: DateTime<Utc>,
}

impl Mentions<'_> {
    /// Has the repository's comments read at once, whether or not it was watched.
    pub async fn look_now(self, repo: &RepoName) -> Result<()> {
        watch(&self.0.pool, repo).await
    }

    /// The watches that are due. They fall due again after `pause`, whatever becomes of this look.
    pub async fn take_due(self, pause: Duration) -> Result<Vec<Watch>> {
        let rows = sqlx::query!(
            "UPDATE watches SET due_at = now() + make_interval(secs => $1) WHERE repo = ANY(ARRAY(
                SELECT repo FROM watches
                WHERE due_at <= now() AND NOT EXISTS (SELECT FROM paused_queues WHERE queue = $2)
                ORDER BY due_at LIMIT 16 FOR UPDATE SKIP LOCKED
            )) RETURNING repo, started_at, read_until",
            pause.as_secs_f64(),
            Queue::Forge.to_string()
        );
        let rows = rows.fetch_all(&self.0.pool).await?.into_iter();
        rows.map(|row| {
            Ok(Watch {
                repo: decode("watches.repo", &row.repo)?,
                started_at: row.started_at,
                read_until: row.read_until,
            })
        })
        .collect()
    }

    pub async fn postpone(self, repo: &RepoName, pause: Duration) -> Result<()> {
        sqlx::query!(
            "UPDATE watches SET due_at = greatest(due_at, now() + make_interval(secs => $2)) WHERE repo = $1",
            repo.key(),
            pause.as_secs_f64()
        ).execute(&self.0.pool).await?;
        Ok(())
    }

    /// Gives the watch its repository's new name. With `None`, it ends.
    pub async fn move_watch(self, from: &RepoName, to: Option<&RepoName>) -> Result<()> {
        sqlx::query!(
            "WITH old AS (DELETE FROM watches WHERE repo = $1 RETURNING *)
            INSERT INTO watches SELECT $2, started_at, read_until, now(), wanted_at FROM old WHERE $2::text IS NOT NULL
            ON CONFLICT DO NOTHING",
            from.key(),
            to.map(RepoName::key)
        ).execute(&self.0.pool).await?;
        Ok(())
    }

    /// Queues an answer to each one that is new, and notes how far the comments have been read.
    pub async fn record(
        self,
        repo: &RepoName,
        found: &[Mention],
        read_until: DateTime<Utc>,
    ) -> Result<()> {
        let mut tx = self.0.pool.begin().await?;
        sqlx::query!(
            "UPDATE watches SET read_until = greatest(read_until, $2) WHERE repo = $1",
            repo.key(),
            read_until
        )
        .execute(&mut *tx)
        .await?;

        let mut due = None;
        for mention in found {
            let id = MentionId::generate();
            let added = sqlx::query!(
                "INSERT INTO mentions VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
                id.0,
                repo.as_str(),
                mention.issue.number,
                mention.issue.url,
                mention.comment.cast_signed(),
                mention.author,
                mention.words
            );
            if added.execute(&mut *tx).await?.rows_affected() > 0 {
                due = Some(
                    self.0
                        .queue_job(&mut tx, Job::AnswerMention(id), Duration::ZERO)
                        .await?,
                );
            }
        }

        tx.commit().await?;
        if let Some(queue) = due {
            self.0.bus.signal(Signal::Due(queue));
        }
        Ok(())
    }

    /// Also its conversation, once it has one.
    pub async fn get(self, id: MentionId) -> Result<(Mention, Option<ConversationId>)> {
        let row = sqlx::query!(
            "SELECT repo, issue_number, issue_url, comment, author, words, conversation_id FROM mentions WHERE id = $1",
            id.0
        );
        let row = row.fetch_one(&self.0.pool).await?;
        let mention = Mention {
            repo: decode("mentions.repo", &row.repo)?,
            issue: Link {
                number: row.issue_number,
                url: row.issue_url,
            },
            comment: row.comment.cast_unsigned(),
            author: row.author,
            words: row.words,
        };
        Ok((mention, row.conversation_id.map(Into::into)))
    }

    /// Puts the comment to the conversation in which `user` already works on its issue, or else to a new one.
    pub async fn open_conversation(
        self,
        claim: &Claim,
        id: MentionId,
        mention: &Mention,
        user: UserId,
        title: &str,
    ) -> Result<ConversationId> {
        let at_work = sqlx::query_scalar!(
            r#"SELECT conversation_id AS "id!" FROM sessions
            WHERE user_id = $1 AND lower(repo) = $2 AND issue_number = $3 AND status = 'active'
            UNION ALL SELECT conversation_id FROM tasks
            WHERE user_id = $1 AND lower(repo) = $2 AND issue_number = $3 AND status NOT IN ('completed', 'cancelled')
            LIMIT 1"#,
            user.0,
            mention.repo.key(),
            mention.issue.number
        );
        let at_work = at_work.fetch_optional(&self.0.pool).await?;
        let title = text::one_line(title, limits::TITLE);
        let mut tx = match at_work {
            Some(conversation) => self.0.begin(conversation.into(), Writer::Request).await?,
            None => {
                self.0
                    .begin_new(self.0.pool.begin().await?, user, &title)
                    .await?
            }
        };
        claim.prove(tx.db()).await?;

        let conversation = tx.conversation;
        sqlx::query!(
            "UPDATE mentions SET conversation_id = $2 WHERE id = $1",
            id.0,
            conversation.0
        )
        .execute(tx.db())
        .await?;
        if at_work.is_none() {
            let target = RepoRef {
                repo: mention.repo.clone(),
                branch: BranchChoice::Default,
                issue: Some(mention.issue.number),
            };
            let new = NewSession {
                target,
                description: title,
                replace: false,
                call_key: None,
            };
            let first_seq = tx.next_seq();
            sessions::start(&mut tx, new, first_seq).await?;
        }
        if at_work.is_none() || !mention.words.is_empty() {
            tx.emit(&EventBody::message_for_user(
                mention.message(at_work.is_none()),
                format!("mention:{id}"),
            ))?;
        }
        tx.commit().await?;
        Ok(conversation)
    }
}

/// A new watch reaches back a little, for the comment that a webhook has just told of, and for a forge's slow clock.
pub(crate) async fn watch(db: impl PgExecutor<'_>, repo: &RepoName) -> Result<()> {
    sqlx::query!(
        "INSERT INTO watches VALUES ($1, now() - interval '5 minutes', now() - interval '5 minutes', now())
        ON CONFLICT (repo) DO UPDATE SET due_at = now(), wanted_at = now()",
        repo.key()
    ).execute(db).await?;
    Ok(())
}
