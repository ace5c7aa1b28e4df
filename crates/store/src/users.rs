//! Users: who they are, their roles and their budgets.

use planloop_domain::{
    account::LinkedAccount,
    approval::Person,
    audit::Act,
    ids::UserId,
    refusal::Refusal,
    text,
    usage::Usage,
    user::{self, ADMIN_NAME, Role, User, UserRecord},
};
use serde_json::json;
use sqlx::{PgConnection, PgExecutor, types::Json};
use uuid::Uuid;

use crate::{
    Entity, Error, Result, Store,
    error::decode,
    paging::{Cursor, PAGE, Paged},
    tokens::{self, Issued},
};

const SUGGESTIONS: i64 = 20;

/// What is `None` stays as it is.
#[derive(Default)]
pub struct UserChange {
    pub role: Option<Role>,
    pub disabled: Option<bool>,
    pub daily_tokens: Option<Option<i64>>,
}

pub(crate) fn user(id: Uuid, name: String, role: &str) -> Result<User> {
    Ok(User {
        id: id.into(),
        name,
        role: decode("users.role", role)?,
    })
}

#[derive(Clone, Copy)]
pub struct Users<'a>(pub(crate) &'a Store);

impl Users<'_> {
    /// Finds or creates a user, for an operator. A new one is a member unless `role` says otherwise.
    pub async fn ensure(self, name: &str, role: Option<Role>) -> Result<User> {
        let mut tx = self.0.pool.begin().await?;
        lock(&mut tx).await?;
        let row = sqlx::query!(
            r#"WITH before AS (SELECT role FROM users WHERE name = $2)
               INSERT INTO users AS u (id, name, role) VALUES ($1, $2, coalesce($3, 'member'))
               ON CONFLICT (name) DO UPDATE SET role = coalesce($3, u.role)
               RETURNING id, name, role, (SELECT role FROM before) AS earlier_role"#,
            UserId::generate().0,
            name,
            role.map(|role| role.to_string())
        );
        let row = row.fetch_one(&mut *tx).await?;
        if row.earlier_role.as_ref() != Some(&row.role) {
            let action = if row.earlier_role.is_some() {
                "user.change"
            } else {
                "user.create"
            };
            self.0
                .record(
                    &mut tx,
                    Act::new(action, json!({ "user": name, "role": row.role })),
                )
                .await?;
        }
        tx.commit().await?;
        user(row.id, row.name, &row.role)
    }

    /// By an id, or by a name as someone typed it.
    pub async fn find(self, typed: &str) -> Result<User> {
        let row = sqlx::query!(
            "SELECT id, name, role FROM users WHERE lower($1) IN (id::text, lower(name))
             ORDER BY id::text = lower($1) DESC, name = $1 DESC, id LIMIT 1",
            text::storable(typed.trim())
        );
        let row = row
            .fetch_optional(&self.0.pool)
            .await?
            .ok_or(Error::NotFound(Entity::User))?;
        user(row.id, row.name, &row.role)
    }

    /// The first few users who are not disabled, and whose name or login on the forge holds `part`.
    pub async fn search(self, part: &str) -> Result<Vec<Person>> {
        let people = sqlx::query_scalar!(
            r#"SELECT person(id) AS "person!: Json<Person>" FROM (
                   SELECT id, name FROM users LEFT JOIN accounts ON user_id = id AND provider = 'forge'
                   WHERE NOT disabled AND strpos(lower(concat_ws(' ', name, login)), lower($1)) > 0
                   ORDER BY lower(name) LIMIT $2
               ) found ORDER BY lower(name)"#,
            text::storable(part.trim()),
            SUGGESTIONS
        );
        Ok(people
            .fetch_all(&self.0.pool)
            .await?
            .into_iter()
            .map(|person| person.0)
            .collect())
    }

    pub async fn person(self, id: UserId) -> Result<Person> {
        person(&self.0.pool, id).await
    }

    /// Their own budget, if an admin has set one.
    pub async fn daily_tokens(self, id: UserId) -> Result<Option<i64>> {
        let budget = sqlx::query_scalar!("SELECT daily_tokens FROM users WHERE id = $1", id.0);
        Ok(budget.fetch_one(&self.0.pool).await?)
    }

    /// Newest first.
    pub async fn list(self, cursor: Cursor) -> Result<Paged<UserRecord>> {
        let records = self.records(cursor.id, PAGE + 1, None).await?;
        Ok(Paged::new(records, |user: &UserRecord| Cursor {
            time: user.created_at,
            id: user.id.0,
        }))
    }

    pub async fn record(self, id: UserId) -> Result<UserRecord> {
        self.records(Uuid::max(), 1, Some(id))
            .await?
            .pop()
            .ok_or(Error::NotFound(Entity::User))
    }

    async fn records(
        self,
        before: Uuid,
        limit: i64,
        only: Option<UserId>,
    ) -> Result<Vec<UserRecord>> {
        let rows = sqlx::query!(
            r#"SELECT id, name, role, disabled, daily_tokens, created_at, seen_at,
                   usage_since(id, date_trunc('day', now(), 'UTC')) AS "today!: Json<Usage>",
                   usage_since(id, now() - interval '30 days') AS "month!: Json<Usage>",
                   linked_accounts(id) AS "accounts!: Json<Vec<LinkedAccount>>"
               FROM users WHERE id < $1 AND ($3::uuid IS NULL OR id = $3) ORDER BY id DESC LIMIT $2"#,
            before,
            limit,
            only.map(|id| id.0)
        );
        let records = rows.fetch_all(&self.0.pool).await?.into_iter().map(|row| {
            Ok(UserRecord {
                id: row.id.into(),
                name: row.name,
                role: decode("users.role", &row.role)?,
                disabled: row.disabled,
                daily_tokens: row.daily_tokens,
                accounts: row.accounts.0,
                today: row.today.0,
                last_30_days: row.month.0,
                created_at: row.created_at,
                seen_at: row.seen_at,
            })
        });
        records.collect()
    }

    /// Creates a user, and the code of a link that signs them in.
    pub async fn invite(self, name: &str, role: Role) -> Result<(UserId, Issued)> {
        user::require_name(name)?;
        let mut tx = self.0.pool.begin().await?;
        lock(&mut tx).await?;
        let taken = || {
            Refusal::conflict(
                "name_taken",
                format!("There is a user called {name} already."),
            )
        };
        let id = add(&mut tx, name, role).await?.ok_or_else(taken)?;
        let code = tokens::invitation(&mut tx, id).await?;
        self.0
            .record(
                &mut tx,
                Act::new("user.invite", json!({ "user": name, "role": role })),
            )
            .await?;
        tx.commit().await?;
        Ok((id, code))
    }

    /// Only until the user has first come: after that, a link would let an admin act as them.
    pub async fn invite_again(self, user: &User) -> Result<Issued> {
        let mut tx = self.0.pool.begin().await?;
        // Their token's row comes first, as it does in a sign-in.
        let code = tokens::invitation(&mut tx, user.id).await?;
        let is_new = sqlx::query_scalar!(
            r#"SELECT seen_at IS NULL AND NOT EXISTS (SELECT FROM conversations WHERE user_id = $1) AS "new!"
               FROM users WHERE id = $1 FOR NO KEY UPDATE"#,
            user.id.0
        );
        if !is_new.fetch_one(&mut *tx).await? {
            let message = format!(
                "{0} has signed in before, so only an operator can make a link for them: `planloop token link {0}`.",
                user.name
            );
            return Err(Refusal::conflict("already_joined", message).into());
        }
        self.0
            .record(
                &mut tx,
                Act::new(
                    "user.invite",
                    json!({ "user": user.name, "role": user.role }),
                ),
            )
            .await?;
        tx.commit().await?;
        Ok(code)
    }

    /// Refused if it would leave no admin who can come in.
    pub async fn change(self, user: &User, change: UserChange) -> Result<()> {
        if user.name == ADMIN_NAME && change.role == Some(Role::Member) {
            let message = "Each start makes the user `admin` an admin again. Disable it instead.";
            return Err(Refusal::conflict("first_user", message).into());
        }
        let mut tx = self.0.pool.begin().await?;
        lock(&mut tx).await?;
        let changed = sqlx::query!(
            "UPDATE users SET role = coalesce($2, role), disabled = coalesce($3, disabled),
                 daily_tokens = CASE WHEN $4 THEN $5 ELSE daily_tokens END
             WHERE id = $1 AND (role <> $2 OR disabled <> $3 OR $4 AND daily_tokens IS DISTINCT FROM $5)
             RETURNING role, disabled, daily_tokens",
            user.id.0,
            change.role.map(|role| role.to_string()),
            change.disabled,
            change.daily_tokens.is_some(),
            change.daily_tokens.flatten()
        );
        let Some(now) = changed.fetch_optional(&mut *tx).await? else {
            return Ok(());
        };

        let has_admin = sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM users WHERE role = 'admin' AND NOT disabled AND seen_at IS NOT NULL) AS "any!""#
        );
        if !has_admin.fetch_one(&mut *tx).await? {
            let message =
                "That would leave no admin. Make another user one first, and have them sign in.";
            return Err(Refusal::conflict("last_admin", message).into());
        }
        let details = json!({ "user": user.name, "role": now.role, "disabled": now.disabled, "daily_tokens": now.daily_tokens });
        self.0
            .record(&mut tx, Act::new("user.change", details))
            .await?;
        Ok(tx.commit().await?)
    }
}

/// Changes to who exists, and to who is an admin, take turns. No index can say what they must keep true.
pub(crate) async fn lock(db: &mut PgConnection) -> Result<()> {
    sqlx::query!("SELECT pg_advisory_xact_lock(hashtextextended('users', 0))")
        .execute(db)
        .await?;
    Ok(())
}

/// `None` if the name is taken, in any letter case. Needs [`lock`].
pub(crate) async fn add(db: &mut PgConnection, name: &str, role: Role) -> Result<Option<UserId>> {
    let added = sqlx::query_scalar!(
        "INSERT INTO users (id, name, role) SELECT $1, $2, $3
         WHERE NOT EXISTS (SELECT FROM users WHERE lower(name) = lower($2)) RETURNING id",
        UserId::generate().0,
        name,
        role.to_string()
    );
    Ok(added.fetch_optional(db).await?.map(Into::into))
}

pub(crate) async fn person(db: impl PgExecutor<'_>, id: UserId) -> Result<Person> {
    let person = sqlx::query_scalar!(r#"SELECT person($1) AS "person: Json<Person>""#, id.0);
    Ok(person
        .fetch_one(db)
        .await?
        .ok_or(Error::NotFound(Entity::User))?
        .0)
}
