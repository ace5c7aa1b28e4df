//! Tokens and browser sessions. Only a token's hash is stored; tokens are random, so a fast hash is enough.

use std::time::Duration;

use chrono::{DateTime, Utc};
use planloop_domain::{
    audit::Act,
    ids::{TokenId, UserId},
    input::{require_at_most, require_text},
    limits,
    refusal::{Refusal, RefusalKind},
    text,
    user::{ADMIN_NAME, Role, TokenKind, TokenRecord, User},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use sha2::{Digest, Sha256};
use sqlx::PgConnection;

use crate::{Entity, Error, Result, Store, audit, error::decode, users};

const DAY: u64 = 24 * 3600;
pub const BROWSER_SESSION: Duration = Duration::from_secs(30 * DAY);
const LINK: Duration = Duration::from_secs(DAY);
const INVITATION: Duration = Duration::from_secs(7 * DAY);

/// A token that works, and whose it is.
pub struct Bearer {
    pub user: User,
    pub token: TokenId,
    pub kind: TokenKind,
}

/// The one time that a secret is known.
pub struct Issued {
    pub record: TokenRecord,
    pub secret: SecretString,
}

/// One line of an operator's list.
pub struct ListedToken {
    pub id: TokenId,
    pub user: String,
    pub role: String,
    pub kind: String,
    pub created_at: DateTime<Utc>,
}

#[derive(Default)]
struct Traits<'a> {
    life: Option<Duration>,
    name: Option<&'a str>,
    client: Option<&'a str>,
    parent: Option<TokenId>,
}

pub fn generate(prefix: &str) -> SecretString {
    format!("{prefix}_{}", hex::encode(rand::random::<[u8; 24]>())).into()
}

pub(crate) fn hash(token: &SecretString) -> Vec<u8> {
    Sha256::digest(token.expose_secret()).to_vec()
}

fn prefix(kind: TokenKind) -> &'static str {
    match kind {
        TokenKind::Setting | TokenKind::Api => "pl",
        TokenKind::Mcp => "plm",
        TokenKind::Browser => "plb",
        TokenKind::Link => "pll",
    }
}

/// Nothing is kept of a token that has ended, but its prefix still says what it was.
fn unknown_token(token: &SecretString) -> Refusal {
    let is = |kind| token.expose_secret().split('_').next() == Some(prefix(kind));
    let message = if is(TokenKind::Browser) {
        // A cookie expires with its session, so one that still arrives has been revoked.
        "This browser's session was revoked, by itself or with the token that opened it."
    } else if is(TokenKind::Link) {
        "That sign-in link was already used, has expired, or was replaced by a newer one."
    } else {
        "That token is unknown or revoked."
    };
    Refusal::new(RefusalKind::Unauthenticated, "invalid_token", message)
}

fn disabled() -> Refusal {
    Refusal::new(
        RefusalKind::Unauthenticated,
        "user_disabled",
        "An admin has disabled this user.",
    )
}

fn tidy_name(name: &str) -> Result<String> {
    require_text("name", name, limits::TOKEN_NAME)?;
    Ok(text::one_line(name, limits::TOKEN_NAME))
}

impl Bearer {
    /// Refuses a token that opens only the MCP tools.
    pub fn require_full(&self) -> Result<(), Refusal> {
        match self.kind {
            TokenKind::Mcp => Err(Refusal::forbidden(
                "mcp_only",
                "This token opens only the MCP tools. A person does the rest in the web app.",
            )),
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Tokens<'a>(pub(crate) &'a Store);

impl Tokens<'_> {
    /// Makes `token` the first user's token. With `replace`, the one that the setting held before stops working.
    pub async fn set_admin_token(self, token: &SecretString, replace: bool) -> Result<User> {
        let admin = self.0.users().ensure(ADMIN_NAME, Some(Role::Admin)).await?;
        sqlx::query!(
            "WITH old AS (DELETE FROM tokens WHERE kind = 'setting' AND hash <> $3 AND $4)
             INSERT INTO tokens (id, user_id, kind, hash) VALUES ($1, $2, 'setting', $3) ON CONFLICT (hash) DO NOTHING",
            TokenId::generate().0,
            admin.id.0,
            hash(token),
            replace
        )
        .execute(&self.0.pool)
        .await?;
        Ok(admin)
    }

    /// For an operator, who has no limit.
    pub async fn create(self, user: &User, kind: TokenKind) -> Result<Issued> {
        let life = (kind == TokenKind::Link).then_some(LINK);
        self.create_with(
            user,
            kind,
            Traits {
                life,
                ..Traits::default()
            },
        )
        .await
    }

    /// For the user themselves.
    pub async fn create_named(self, user: &User, kind: TokenKind, name: &str) -> Result<Issued> {
        let own = self.of(user.id).await?;
        let made = own.iter().filter(|token| token.kind != TokenKind::Browser);
        require_at_most("tokens", made.count() + 1, limits::TOKENS)?;
        let name = tidy_name(name)?;
        self.create_with(
            user,
            kind,
            Traits {
                name: Some(&name),
                ..Traits::default()
            },
        )
        .await
    }

    async fn create_with(self, user: &User, kind: TokenKind, traits: Traits<'_>) -> Result<Issued> {
        let mut tx = self.0.pool.begin().await?;
        let issued = issue(&mut tx, user.id, kind, traits).await?;
        let details = json!({ "user": user.name, "token_id": issued.record.id, "kind": kind, "name": issued.record.name });
        self.0
            .record(&mut tx, Act::new("token.create", details))
            .await?;
        tx.commit().await?;
        Ok(issued)
    }

    pub async fn authenticate(self, token: &SecretString) -> Result<Bearer> {
        let row = sqlx::query!(
            r#"SELECT t.id, t.user_id, t.kind, u.name, u.role, u.disabled,
                   (used_at IS NULL OR used_at < now() - interval '5 minutes') AS "has_rested!"
               FROM tokens t JOIN users u ON u.id = t.user_id
               WHERE hash = $1 AND kind <> 'link' AND (expires_at IS NULL OR expires_at > now())"#,
            hash(token)
        );
        let row = row
            .fetch_optional(&self.0.pool)
            .await?
            .ok_or_else(|| unknown_token(token))?;
        if row.disabled {
            return Err(disabled().into());
        }
        if row.has_rested {
            // Reading must go on when Postgres takes no writes, and must wait for no lock.
            let _ = sqlx::query!(
                "WITH used AS (
                     UPDATE tokens SET used_at = now() WHERE id = (SELECT id FROM tokens WHERE id = $1 FOR NO KEY UPDATE SKIP LOCKED)
                 )
                 UPDATE users SET seen_at = now() WHERE id = (SELECT id FROM users WHERE id = $2 FOR NO KEY UPDATE SKIP LOCKED)",
                row.id,
                row.user_id
            )
            .execute(&self.0.pool)
            .await;
        }
        Ok(Bearer {
            user: users::user(row.user_id, row.name, &row.role)?,
            token: row.id.into(),
            kind: decode("tokens.kind", &row.kind)?,
        })
    }

    /// Trades a token or a link's code for a browser session.
    pub async fn sign_in(self, token: &SecretString, client: &str) -> Result<SecretString> {
        let bearer = match self.authenticate(token).await {
            Err(Error::Refused(refusal)) if refusal == unknown_token(token) => None,
            bearer => Some(bearer?),
        };
        let mut tx = self.0.pool.begin().await?;
        let session = match bearer {
            Some(bearer) => {
                bearer.require_full()?;
                open_session(&mut tx, bearer.user.id, "token", Some(bearer.token), client).await?
            }
            None => {
                let user = sqlx::query_scalar!(
                    "DELETE FROM tokens WHERE hash = $1 AND kind = 'link' AND expires_at > now() RETURNING user_id",
                    hash(token)
                );
                let user = user
                    .fetch_optional(&mut *tx)
                    .await?
                    .ok_or_else(|| unknown_token(token))?;
                open_session(&mut tx, user.into(), "link", None, client).await?
            }
        };
        tx.commit().await?;
        Ok(session)
    }

    pub async fn sign_out(self, token: TokenId) -> Result<()> {
        sqlx::query!(
            "DELETE FROM tokens WHERE id = $1 AND kind = 'browser'",
            token.0
        )
        .execute(&self.0.pool)
        .await?;
        Ok(())
    }

    /// The user's tokens and then their browser sessions, each newest first.
    pub async fn of(self, user: UserId) -> Result<Vec<TokenRecord>> {
        let rows = sqlx::query!(
            "SELECT id, kind, name, client, created_at, used_at, expires_at FROM tokens
             WHERE user_id = $1 AND kind <> 'link' AND (expires_at IS NULL OR expires_at > now())
             ORDER BY kind = 'browser', id DESC LIMIT 1000",
            user.0
        );
        let records = rows.fetch_all(&self.0.pool).await?.into_iter().map(|row| {
            Ok(TokenRecord {
                id: row.id.into(),
                kind: decode("tokens.kind", &row.kind)?,
                name: row.name,
                client: row.client,
                created_at: row.created_at,
                used_at: row.used_at,
                expires_at: row.expires_at,
            })
        });
        records.collect()
    }

    pub async fn rename(self, user: UserId, id: TokenId, name: &str) -> Result<()> {
        let renamed = sqlx::query!(
            "UPDATE tokens SET name = $3 WHERE id = $1 AND user_id = $2 RETURNING id",
            id.0,
            user.0,
            tidy_name(name)?
        );
        renamed
            .fetch_optional(&self.0.pool)
            .await?
            .map(drop)
            .ok_or(Error::NotFound(Entity::Token))
    }

    pub async fn revoke_own(self, user: &User, id: TokenId) -> Result<()> {
        let mut tx = self.0.pool.begin().await?;
        let revoked = sqlx::query!(
            "DELETE FROM tokens WHERE id = $1 AND user_id = $2 RETURNING kind, name",
            id.0,
            user.id.0
        );
        let revoked = revoked
            .fetch_optional(&mut *tx)
            .await?
            .ok_or(Error::NotFound(Entity::Token))?;
        if revoked.kind == TokenKind::Setting.to_string() {
            let message = "Each start sets this token up again. An operator revokes it with `planloop token revoke`.";
            return Err(Refusal::conflict("setting_token", message).into());
        }
        let details = json!({ "user": user.name, "token_id": id, "kind": revoked.kind, "name": revoked.name });
        self.0
            .record(&mut tx, Act::new("token.revoke", details))
            .await?;
        Ok(tx.commit().await?)
    }

    pub async fn all(self) -> Result<Vec<ListedToken>> {
        let tokens = sqlx::query_as!(
            ListedToken,
            r#"SELECT t.id, u.name AS "user", u.role, t.kind, t.created_at FROM tokens t JOIN users u ON u.id = t.user_id
               WHERE expires_at IS NULL OR expires_at > now() ORDER BY u.name, t.id"#
        );
        Ok(tokens.fetch_all(&self.0.pool).await?)
    }

    /// Those of `tokens` that still work.
    pub async fn live(self, tokens: &[TokenId]) -> Result<Vec<TokenId>> {
        let ids: Vec<_> = tokens.iter().map(|id| id.0).collect();
        let live = sqlx::query_scalar!(
            "SELECT t.id FROM tokens t JOIN users u ON u.id = t.user_id
             WHERE t.id = ANY($1) AND NOT disabled AND (expires_at IS NULL OR expires_at > now())",
            &ids
        );
        Ok(live
            .fetch_all(&self.0.pool)
            .await?
            .into_iter()
            .map(TokenId)
            .collect())
    }

    /// Revokes one token by its id, or all of a user's by their name. Returns how many there were.
    pub async fn revoke(self, id_or_user: &str) -> Result<usize> {
        let mut tx = self.0.pool.begin().await?;
        let revoked = sqlx::query!(
            r#"DELETE FROM tokens t USING users u WHERE u.id = t.user_id AND $1 IN (t.id::text, u.name)
               RETURNING t.id, t.kind, t.name, u.name AS "user""#,
            id_or_user
        );
        let revoked = revoked.fetch_all(&mut *tx).await?;
        for token in &revoked {
            let details = json!({ "user": token.user, "token_id": token.id, "kind": token.kind, "name": token.name });
            self.0
                .record(&mut tx, Act::new("token.revoke", details))
                .await?;
        }
        tx.commit().await?;
        Ok(revoked.len())
    }
}

async fn issue(
    db: &mut PgConnection,
    user: UserId,
    kind: TokenKind,
    traits: Traits<'_>,
) -> Result<Issued> {
    let secret = generate(prefix(kind));
    let row = sqlx::query!(
        "INSERT INTO tokens (id, user_id, kind, hash, parent_id, expires_at, name, client)
         VALUES ($1, $2, $3, $4, $5, now() + make_interval(secs => $6), $7, $8)
         RETURNING id, name, client, created_at, expires_at",
        TokenId::generate().0,
        user.0,
        kind.to_string(),
        hash(&secret),
        traits.parent.map(|id| id.0),
        traits.life.map(|life| life.as_secs_f64()),
        traits.name,
        traits
            .client
            .map(|client| text::one_line(client, 300))
            .filter(|client| !client.is_empty())
    );
    let row = row.fetch_one(db).await?;
    let record = TokenRecord {
        id: row.id.into(),
        kind,
        name: row.name,
        client: row.client,
        created_at: row.created_at,
        used_at: None,
        expires_at: row.expires_at,
    };
    Ok(Issued { record, secret })
}

/// The code of a link that signs `user` in. Any earlier one stops working.
pub(crate) async fn invitation(db: &mut PgConnection, user: UserId) -> Result<Issued> {
    sqlx::query!(
        "DELETE FROM tokens WHERE user_id = $1 AND kind = 'link'",
        user.0
    )
    .execute(&mut *db)
    .await?;
    issue(
        db,
        user,
        TokenKind::Link,
        Traits {
            life: Some(INVITATION),
            ..Traits::default()
        },
    )
    .await
}

/// Every sign-in ends here. `method` says what proved who it is.
pub(crate) async fn open_session(
    db: &mut PgConnection,
    user: UserId,
    method: &str,
    parent: Option<TokenId>,
    client: &str,
) -> Result<SecretString> {
    let seen = sqlx::query!(
        "UPDATE users SET seen_at = now() WHERE id = $1 AND NOT disabled",
        user.0
    );
    if seen.execute(&mut *db).await?.rows_affected() == 0 {
        return Err(disabled().into());
    }
    let traits = Traits {
        life: Some(BROWSER_SESSION),
        client: Some(client),
        parent,
        ..Traits::default()
    };
    let session = issue(db, user, TokenKind::Browser, traits).await?;
    let details =
        json!({ "method": method, "token_id": session.record.id, "client": session.record.client });
    audit::record(db, Some(user), Act::new("user.sign_in", details)).await?;
    Ok(session.secret)
}
