//! Who a user is on the forge or to the OpenID provider. An account is found by its provider's id, never by a name.

use planloop_domain::{
    access::RepoAccess,
    account::{Account, AllowList, LinkedAccount, Provider},
    approval::Person,
    audit::Act,
    ids::UserId,
    refusal::Refusal,
    text,
    user::Role,
};
use secrecy::SecretString;
use serde_json::{Value, json};
use sqlx::{PgConnection, types::Json};

use crate::{Entity, Error, Result, Store, audit, tokens, users};

#[derive(Clone, Copy)]
pub struct Accounts<'a>(pub(crate) &'a Store);

impl Accounts<'_> {
    pub async fn of(self, user: UserId) -> Result<Vec<LinkedAccount>> {
        let linked = sqlx::query_scalar!(
            r#"SELECT linked_accounts($1) AS "all!: Json<Vec<LinkedAccount>>""#,
            user.0
        );
        Ok(linked.fetch_one(&self.0.pool).await?.0)
    }

    /// Opens a browser session for the account's user, who is created if `allowed` admits it.
    ///
    /// Whoever joined by that list needs it at every sign-in. Whoever was invited does not.
    pub async fn sign_in(
        self,
        account: &Account,
        allowed: &AllowList,
        client: &str,
    ) -> Result<SecretString> {
        let mut tx = self.0.pool.begin().await?;
        users::lock(&mut tx).await?;
        let known = sqlx::query!(
            r#"UPDATE accounts a SET login = $4, addresses = $5 WHERE provider = $1 AND issuer = $2 AND subject = $3
               RETURNING user_id, joined_as,
                   EXISTS (SELECT FROM accounts WHERE user_id = a.user_id AND joined_as IS NOT NULL) AS "needs_list!""#,
            account.provider.to_string(),
            account.issuer,
            account.subject,
            account.login,
            &addresses(account)
        );
        let known = known.fetch_optional(&mut *tx).await?;

        // A listed login stays with the account that joined under it, through a rename too.
        let is_anothers = sqlx::query_scalar!(
            r#"SELECT EXISTS (
                   SELECT FROM accounts WHERE provider = $1 AND issuer = $2 AND subject <> $3 AND lower(joined_as) = lower($4)
               ) AS "is!""#,
            account.provider.to_string(),
            account.issuer,
            account.subject,
            account.login
        );
        let is_anothers = is_anothers.fetch_one(&mut *tx).await?;
        let first_login = known.as_ref().and_then(|known| known.joined_as.as_deref());
        let logins: Vec<_> = first_login
            .into_iter()
            .chain((!is_anothers).then_some(&*account.login))
            .collect();
        if known.as_ref().is_none_or(|known| known.needs_list) {
            allowed.admit(account, &logins)?;
        }

        let user = match known {
            Some(known) => known.user_id.into(),
            None => join(&mut tx, account).await?,
        };
        let session =
            tokens::open_session(&mut tx, user, &account.provider.to_string(), None, client)
                .await?;
        tx.commit().await?;
        Ok(session)
    }

    /// Harmless to repeat.
    pub async fn link(self, user: UserId, account: &Account) -> Result<()> {
        let mut tx = self.0.pool.begin().await?;
        users::lock(&mut tx).await?;
        let in_the_way = sqlx::query!(
            "SELECT user_id, subject, login FROM accounts
             WHERE provider = $1 AND issuer = $2 AND (subject = $3 OR user_id = $4) ORDER BY subject = $3 DESC LIMIT 1",
            account.provider.to_string(),
            account.issuer,
            account.subject,
            user.0
        );
        match in_the_way.fetch_optional(&mut *tx).await? {
            Some(other) if other.user_id != user.0 => {
                let message = format!(
                    "The account `{}` belongs to another user of planloop. Sign out, and sign in with it.",
                    account.login
                );
                return Err(Refusal::conflict("account_taken", message).into());
            }
            Some(own) if own.subject != account.subject => {
                let message = format!(
                    "You have linked the account `{}` already. Unlink that first.",
                    own.login
                );
                return Err(Refusal::conflict("already_linked", message).into());
            }
            _ => {}
        }
        save(&mut tx, user, account, None).await?;
        self.0
            .record(&mut tx, Act::new("account.link", described(account)))
            .await?;
        Ok(tx.commit().await?)
    }

    /// The account that a user joined with stays, or they would be free of the allow-list.
    pub async fn unlink(self, user: UserId, provider: Provider) -> Result<()> {
        let mut tx = self.0.pool.begin().await?;
        let gone = sqlx::query!(
            "DELETE FROM accounts WHERE user_id = $1 AND provider = $2 RETURNING subject, login, joined_as",
            user.0,
            provider.to_string()
        );
        let gone = gone
            .fetch_optional(&mut *tx)
            .await?
            .ok_or(Error::NotFound(Entity::Account))?;
        if gone.joined_as.is_some() {
            return Err(Refusal::conflict(
                "joined_with_it",
                "You joined with this account, so it stays linked.",
            )
            .into());
        }
        let details = json!({ "provider": provider, "login": gone.login, "subject": gone.subject });
        self.0
            .record(&mut tx, Act::new("account.unlink", details))
            .await?;
        Ok(tx.commit().await?)
    }

    /// The login that the forge gives for this account now.
    pub async fn note_forge_login(self, subject: &str, login: &str) -> Result<()> {
        sqlx::query!(
            "UPDATE accounts SET login = $2 WHERE provider = 'forge' AND subject = $1 AND login <> $2",
            subject,
            login
        )
        .execute(&self.0.pool)
        .await?;
        Ok(())
    }

    /// That of their linked account, or else the one that they have given.
    pub async fn forge_login(self, user: UserId) -> Result<Option<String>> {
        let login = sqlx::query_scalar!(
            "SELECT coalesce((SELECT login FROM accounts WHERE user_id = $1 AND provider = 'forge'), forge_login)
             FROM users WHERE id = $1",
            user.0
        );
        Ok(login.fetch_one(&self.0.pool).await?)
    }

    /// A user's own word. Refused if that login stands for another user.
    pub async fn claim_forge_login(self, user: UserId, login: Option<&str>) -> Result<()> {
        let taken = || {
            Refusal::conflict(
                "login_taken",
                "That login belongs to another user of planloop.",
            )
        };
        if let Some(login) = login
            && self
                .with_forge_login(login)
                .await?
                .iter()
                .any(|other| other.id != user)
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

    /// The users who may have this login on the forge, the likeliest first: those whose linked account last had it, then
    /// one who claims it, then one whom an admin has named so. Where the forge decides, only the first kind counts.
    pub async fn with_forge_login(self, login: &str) -> Result<Vec<Person>> {
        let people = sqlx::query_scalar!(
            r#"SELECT person(id) AS "person!: Json<Person>"
               FROM users u LEFT JOIN accounts a ON a.user_id = id AND provider = 'forge'
               WHERE NOT disabled AND (login IS NOT NULL OR $2) AND lower($1) = lower(coalesce(login, forge_login, (
                   SELECT name WHERE NOT EXISTS (SELECT FROM accounts WHERE user_id = u.id AND joined_as IS NOT NULL)
               )))
               ORDER BY login IS NULL, forge_login IS NULL, id LIMIT 5"#,
            login,
            self.0.access().mode() == RepoAccess::Shared
        );
        Ok(people
            .fetch_all(&self.0.pool)
            .await?
            .into_iter()
            .map(|person| person.0)
            .collect())
    }
}

fn addresses(account: &Account) -> Vec<String> {
    account
        .addresses
        .iter()
        .map(|address| text::storable(&address.to_lowercase()))
        .collect()
}

fn described(account: &Account) -> Value {
    json!({ "provider": account.provider, "login": account.login, "subject": account.subject })
}

/// Creates the account's user, as a member, under the first name that is free.
async fn join(db: &mut PgConnection, account: &Account) -> Result<UserId> {
    // An address opens nobody's user. But a second user for one person could give both approvals.
    let has_joined = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM accounts WHERE provider <> $1 AND addresses && $2) AS "has!""#,
        account.provider.to_string(),
        &addresses(account)
    );
    if has_joined.fetch_one(&mut *db).await? {
        let message = "A user has this mail address already. Sign in the other way, and link this account on the Account page.";
        return Err(Refusal::conflict("joined_already", message).into());
    }

    for name in account.names() {
        if let Some(user) = users::add(db, &name, Role::Member).await? {
            save(db, user, account, Some(&account.login)).await?;
            audit::record(db, Some(user), Act::new("user.join", described(account))).await?;
            return Ok(user);
        }
    }
    Err(Refusal::conflict(
        "name_taken",
        "No name is free for this account. Ask an admin to invite you.",
    )
    .into())
}

/// It replaces the user's account with a provider that the installation had earlier. Proof ends anyone's mere claim to its login.
async fn save(
    db: &mut PgConnection,
    user: UserId,
    account: &Account,
    joined_as: Option<&str>,
) -> Result<()> {
    sqlx::query!(
        "WITH unclaimed AS (UPDATE users SET forge_login = NULL WHERE $1 = 'forge' AND lower(forge_login) = lower($5))
         INSERT INTO accounts VALUES ($1, $2, $3, $4, $5, $7, $6)
         ON CONFLICT (user_id, provider) DO UPDATE SET issuer = $2, subject = $3, login = $5, addresses = $7",
        account.provider.to_string(),
        account.issuer,
        account.subject,
        user.0,
        account.login, joined_as, &addresses(account) )
    .execute(db)
    .await?;
    Ok(())
}
