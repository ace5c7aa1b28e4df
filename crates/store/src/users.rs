//! Users and their tokens. Only a token's hash is stored; tokens are random, so a fast hash is enough.

use std::time::Duration;

use chrono::{DateTime, Utc};
use planloop_domain::{
    ids::{TokenId, UserId},
    refusal::{Refusal, RefusalKind},
    user::{Role, User},
};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::{Entity, Error, Result, Store, error::decode};

pub const ADMIN_NAME: &str = "admin";
pub const BROWSER_SESSION: Duration = Duration::from_secs(30 * 24 * 3600);
const LINK: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    Api,
    Browser,
    /// The code in a sign-in link. It is good for one sign-in and nothing else, so a link in a log is soon worthless.
    Link,
}

pub struct TokenRecord {
    pub id: TokenId,
    pub user: String,
    pub role: String,
    pub kind: String,
    pub created_at: DateTime<Utc>,
}

pub fn generate(prefix: &str) -> SecretString {
    format!("{prefix}_{}", hex::encode(rand::random::<[u8; 24]>())).into()
}

pub(crate) fn hash(token: &SecretString) -> Vec<u8> {
    Sha256::digest(token.expose_secret()).to_vec()
}

fn user(id: Uuid, name: String, role: &str) -> Result<User> {
    Ok(User {
        id: id.into(),
        name,
        role: decode("users.role", role)?,
    })
}

fn unknown_token() -> Refusal {
    let message = "That token is unknown, revoked or already used. `planloop token link` prints a new sign-in link.";
    Refusal::new(RefusalKind::Unauthenticated, "invalid_token", message)
}

#[derive(Clone, Copy)]
pub struct Users<'a>(pub(crate) &'a Store);

impl Users<'_> {
    /// Finds or creates a user. A new one is a member unless `role` says otherwise.
    pub async fn ensure(self, name: &str, role: Option<Role>) -> Result<User> {
        let row = sqlx::query!(
            "INSERT INTO users AS u (id, name, role) VALUES ($1, $2, coalesce($3, 'member'))
             ON CONFLICT (name) DO UPDATE SET role = coalesce($3, u.role) RETURNING id, name, role",
            UserId::generate().0,
            name,
            role.map(|role| role.to_string())
        );
        let row = row.fetch_one(&self.0.pool).await?;
        user(row.id, row.name, &row.role)
    }

    pub async fn named(self, name: &str) -> Result<User> {
        let row = sqlx::query!("SELECT id, name, role FROM users WHERE name = $1", name);
        let row = row
            .fetch_optional(&self.0.pool)
            .await?
            .ok_or(Error::NotFound(Entity::User))?;
        user(row.id, row.name, &row.role)
    }

    pub async fn forge_login(self, user: UserId) -> Result<Option<String>> {
        let login = sqlx::query_scalar!("SELECT forge_login FROM users WHERE id = $1", user.0);
        Ok(login.fetch_one(&self.0.pool).await?)
    }

    /// Refused if that login stands for another user.
    pub async fn set_forge_login(self, user: UserId, login: Option<&str>) -> Result<()> {
        let taken = || {
            Refusal::conflict(
                "login_taken",
                "That login belongs to another user of planloop.",
            )
        };
        if let Some(login) = login
            && self
                .on_forge(login)
                .await?
                .is_some_and(|other| other != user)
        {
            return Err(taken().into());
        }
        let set = sqlx::query!(
            "UPDATE users SET forge_login = $2 WHERE id = $1",
            user.0,
            login
        );
        match set.execute(&self.0.pool).await {
            Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Err(taken().into()),
            set => Ok(set.map(drop)?),
        }
    }

    /// The user who has given this login as theirs, or who has given none and has it as their name.
    pub async fn on_forge(self, login: &str) -> Result<Option<UserId>> {
        let user = sqlx::query_scalar!(
            "SELECT id FROM users WHERE lower(coalesce(forge_login, name)) = lower($1)
            ORDER BY forge_login IS NULL, id LIMIT 1",
            login
        );
        Ok(user.fetch_optional(&self.0.pool).await?.map(Into::into))
    }

    /// Makes `token` the first user's token. With `replace`, the one that the setting held before stops working.
    pub async fn set_admin_token(self, token: &SecretString, replace: bool) -> Result<User> {
        let admin = self.ensure(ADMIN_NAME, Some(Role::Admin)).await?;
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

    pub async fn create_token(
        self,
        user: UserId,
        kind: TokenKind,
        parent: Option<TokenId>,
    ) -> Result<SecretString> {
        let (kind, prefix, life) = match kind {
            TokenKind::Api => ("api", "pl", None),
            TokenKind::Browser => ("browser", "plb", Some(BROWSER_SESSION)),
            TokenKind::Link => ("link", "pll", Some(LINK)),
        };
        let token = generate(prefix);
        sqlx::query!(
            "INSERT INTO tokens (id, user_id, kind, hash, parent_id, expires_at)
             VALUES ($1, $2, $3, $4, $5, now() + make_interval(secs => $6))",
            TokenId::generate().0,
            user.0,
            kind,
            hash(&token),
            parent.map(|id| id.0),
            life.map(|life| life.as_secs_f64())
        )
        .execute(&self.0.pool)
        .await?;
        Ok(token)
    }

    pub async fn authenticate(self, token: &SecretString) -> Result<(User, TokenId)> {
        let row = sqlx::query!(
            "SELECT t.id, t.user_id, u.name, u.role FROM tokens t JOIN users u ON u.id = t.user_id
             WHERE hash = $1 AND kind <> 'link' AND (expires_at IS NULL OR expires_at > now())",
            hash(token)
        );
        let row = row
            .fetch_optional(&self.0.pool)
            .await?
            .ok_or_else(unknown_token)?;
        Ok((user(row.user_id, row.name, &row.role)?, row.id.into()))
    }

    /// Trades a token or a link's code for a browser session.
    pub async fn sign_in(self, token: &SecretString) -> Result<SecretString> {
        let link = sqlx::query_scalar!(
            "DELETE FROM tokens WHERE hash = $1 AND kind = 'link' AND expires_at > now() RETURNING user_id",
            hash(token)
        );
        let (user, parent) = match link.fetch_optional(&self.0.pool).await? {
            Some(user) => (user.into(), None),
            None => self
                .authenticate(token)
                .await
                .map(|(user, token)| (user.id, Some(token)))?,
        };
        self.create_token(user, TokenKind::Browser, parent).await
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

    pub async fn tokens(self) -> Result<Vec<TokenRecord>> {
        let tokens = sqlx::query_as!(
            TokenRecord,
            r#"SELECT t.id, u.name AS "user", u.role, t.kind, t.created_at FROM tokens t JOIN users u ON u.id = t.user_id
               WHERE expires_at IS NULL OR expires_at > now() ORDER BY u.name, t.id"#
        );
        Ok(tokens.fetch_all(&self.0.pool).await?)
    }

    /// Those of `tokens` that still work.
    pub async fn live_tokens(self, tokens: &[TokenId]) -> Result<Vec<TokenId>> {
        let ids: Vec<_> = tokens.iter().map(|id| id.0).collect();
        let live = sqlx::query_scalar!(
            "SELECT id FROM tokens WHERE id = ANY($1) AND (expires_at IS NULL OR expires_at > now())",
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
    pub async fn revoke_tokens(self, id_or_user: &str) -> Result<u64> {
        let revoked = sqlx::query!(
            "DELETE FROM tokens WHERE id::text = $1 OR user_id = (SELECT id FROM users WHERE name = $1)",
            id_or_user
        );
        Ok(revoked.execute(&self.0.pool).await?.rows_affected())
    }
}
