//! Where each user is called back, and what is still to be sent there.

use std::time::Duration;

use planloop_domain::{
    ids::{NotificationId, TargetId, UserId},
    job::Job,
    notification::{Notice, Notification, Target, TargetKind},
    text,
};
use secrecy::{ExposeSecret, SecretString};
use sqlx::{PgConnection, types::Json};

use crate::{Entity, Error, Result, Store, bus::Signal, error::decode, tokens::generate, tx::Tx};

#[derive(Clone, Copy)]
pub struct Notifications<'a>(pub(crate) &'a Store);

/// A notification, and where it goes.
pub struct Outgoing {
    pub user: UserId,
    pub notification: Notification,
    pub kind: TargetKind,
    pub url: SecretString,
    pub secret: Option<SecretString>,
}

impl Notifications<'_> {
    /// Oldest first.
    pub async fn targets(self, user: UserId) -> Result<Vec<Target>> {
        let rows = sqlx::query!(
            r#"SELECT id, kind, url, secret, last_sent_at, last_error, last_error_at,
                EXISTS (SELECT FROM notifications WHERE target_id = t.id AND NOT attempted) AS "pending!"
            FROM notification_targets t WHERE user_id = $1 ORDER BY id"#,
            user.0
        );
        let rows = rows.fetch_all(&self.0.pool).await?.into_iter();
        rows.map(|row| {
            Ok(Target {
                id: row.id.into(),
                kind: decode("notification_targets.kind", &row.kind)?,
                url: row.url,
                secret: row.secret,
                last_sent_at: row.last_sent_at,
                last_error: row.last_error,
                last_error_at: row.last_error_at,
                pending: row.pending,
            })
        })
        .collect()
    }

    /// A target that the user has already keeps its id, its secret and its record.
    pub async fn set_targets(self, user: UserId, wanted: &[(TargetKind, String)]) -> Result<()> {
        let mut tx = self.0.pool.begin().await?;
        sqlx::query!(
            "SELECT id FROM users WHERE id = $1 FOR NO KEY UPDATE",
            user.0
        )
        .fetch_one(&mut *tx)
        .await?;

        let (kinds, urls): (Vec<_>, Vec<_>) = wanted
            .iter()
            .map(|(kind, url)| (kind.to_string(), url.clone()))
            .unzip();
        sqlx::query!(
            "DELETE FROM notification_targets
            WHERE user_id = $1 AND (kind, url) NOT IN (SELECT * FROM unnest($2::text[], $3::text[]))",
            user.0,
            &kinds,
            &urls
        ).execute(&mut *tx).await?;

        for (kind, url) in wanted {
            let secret = (*kind == TargetKind::Webhook).then(|| generate("plw"));
            sqlx::query!(
                "INSERT INTO notification_targets SELECT $1, $2, $3, $4, $5
                WHERE NOT EXISTS (SELECT FROM notification_targets WHERE user_id = $2 AND kind = $3 AND url = $4)",
                TargetId::generate().0,
                user.0,
                kind.to_string(),
                url,
                secret.as_ref().map(ExposeSecret::expose_secret)
            ).execute(&mut *tx).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Queues a test for one target, or for all. One that has a test under way gets no second.
    pub async fn test(self, user: UserId, only: Option<TargetId>) -> Result<()> {
        let mut targets = self.targets(user).await?;
        targets.retain(|target| only.is_none_or(|id| id == target.id));
        if targets.is_empty() {
            return Err(Error::NotFound(Entity::Target));
        }

        for target in targets.iter().filter(|target| !target.pending) {
            let mut tx = self.0.pool.begin().await?;
            let Some(job) = add(&mut tx, target.id, &Notice::test()).await? else {
                continue;
            };
            let queue = self.0.queue_job(&mut tx, job, Duration::ZERO).await?;
            tx.commit().await?;
            self.0.bus.signal(Signal::Due(queue));
        }
        Ok(())
    }

    /// Not found once it is sent, or its target is removed.
    pub async fn outgoing(self, id: NotificationId) -> Result<Outgoing> {
        let row = sqlx::query!(
            r#"SELECT notice AS "notice: Json<Notice>", created_at, kind, url, secret, user_id
            FROM notifications n JOIN notification_targets t ON t.id = target_id WHERE n.id = $1"#,
            id.0
        );
        let row = row
            .fetch_optional(&self.0.pool)
            .await?
            .ok_or(Error::NotFound(Entity::Notification))?;
        Ok(Outgoing {
            user: row.user_id.into(),
            notification: Notification {
                id,
                notice: row.notice.0,
                at: row.created_at,
            },
            kind: decode("notification_targets.kind", &row.kind)?,
            url: row.url.into(),
            secret: row.secret.map(Into::into),
        })
    }

    pub async fn note_sent(self, id: NotificationId) -> Result<()> {
        sqlx::query!(
            "UPDATE notification_targets SET last_sent_at = now(), last_error = NULL, last_error_at = NULL
            WHERE id = (SELECT target_id FROM notifications WHERE id = $1)",
            id.0
        ).execute(&self.0.pool).await?;
        self.withdraw(id).await
    }

    /// It is sent, or is not to be.
    pub async fn withdraw(self, id: NotificationId) -> Result<()> {
        sqlx::query!("DELETE FROM notifications WHERE id = $1", id.0)
            .execute(&self.0.pool)
            .await?;
        Ok(())
    }

    pub async fn note_failed(self, id: NotificationId, error: &str) -> Result<()> {
        sqlx::query!(
            "UPDATE notification_targets SET last_error = $2, last_error_at = now()
            WHERE id = (SELECT target_id FROM notifications WHERE id = $1)",
            id.0,
            text::error_text(error)
        )
        .execute(&self.0.pool)
        .await?;
        sqlx::query!(
            "UPDATE notifications SET attempted = true WHERE id = $1",
            id.0
        )
        .execute(&self.0.pool)
        .await?;
        Ok(())
    }
}

/// Queues the notice for each of the user's targets, unless the user is disabled.
pub(crate) async fn send(tx: &mut Tx<'_>, user: UserId, notice: &Notice) -> Result<()> {
    let targets = sqlx::query_scalar!(
        "SELECT t.id FROM notification_targets t JOIN users u ON u.id = user_id WHERE user_id = $1 AND NOT disabled",
        user.0
    );
    for target in targets.fetch_all(tx.db()).await? {
        if let Some(job) = add(tx.db(), target.into(), notice).await? {
            tx.enqueue(job, Duration::ZERO).await?;
        }
    }
    Ok(())
}

/// The job that sends it. `None` if the target has just been removed, which must not fail the change that it is part of.
async fn add(db: &mut PgConnection, target: TargetId, notice: &Notice) -> Result<Option<Job>> {
    let id = NotificationId::generate();
    let added = sqlx::query!(
        "INSERT INTO notifications SELECT $1, id, $3 FROM notification_targets WHERE id = $2 FOR KEY SHARE",
        id.0,
        target.0,
        Json(notice) as _
    );
    Ok((added.execute(db).await?.rows_affected() > 0).then_some(Job::Notify(id)))
}
