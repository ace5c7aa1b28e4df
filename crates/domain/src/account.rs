//! Accounts with the forge or an OpenID provider, and which of them may join.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{refusal::Refusal, text, user};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Provider {
    Forge,
    Oidc,
}

/// Someone who has just proved who they are to a provider.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Account {
    pub provider: Provider,
    /// The provider's address. With `subject`, it identifies the account for good.
    pub issuer: String,
    pub subject: String,
    /// It can change, and pass to someone else.
    pub login: String,
    /// Only those that the provider has verified.
    pub addresses: Vec<String>,
    /// Those on the allow-list that it belongs to.
    pub organisations: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LinkedAccount {
    pub provider: Provider,
    pub login: String,
    /// The user joined with it, so it cannot be unlinked.
    pub joined: bool,
}

/// One entry of the allow-list, in lower case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Admitted {
    /// On the forge. An OpenID provider may let people choose any name.
    Login(String),
    Organisation(String),
    /// With its `@`.
    Domain(String),
    Address(String),
}

impl FromStr for Admitted {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let entry = typed.trim().to_ascii_lowercase();
        let is_name = |name: &str| {
            !name.is_empty()
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let is_domain = |domain: &str| is_name(domain) && domain.contains('.');
        match (entry.rsplit_once('@'), entry.strip_suffix("/*")) {
            (Some(("" | "*", domain)), _) if is_domain(domain) => {
                Ok(Self::Domain(format!("@{domain}")))
            }
            (Some((name, domain)), _)
                if is_domain(domain) && is_name(&name.replace(['+', '\''], "_")) =>
            {
                Ok(Self::Address(entry))
            }
            (None, Some(name)) if is_name(name) => Ok(Self::Organisation(name.into())),
            (None, None) if is_name(&entry) => Ok(Self::Login(entry)),
            _ => Err(format!(
                "`{}` is not a login, org/*, @mail.domain or a mail address",
                text::one_line(typed, 80)
            )),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AllowList(pub Vec<Admitted>);

/// Entries are separated by commas, semicolons or white space.
impl FromStr for AllowList {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let entries = typed.split(|c: char| c.is_whitespace() || ",;".contains(c));
        entries
            .filter(|entry| !entry.is_empty())
            .map(str::parse)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl AllowList {
    pub fn organisations(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|entry| match entry {
            Admitted::Organisation(name) => Some(name.as_str()),
            _ => None,
        })
    }

    pub fn goes_by_mail(&self) -> bool {
        self.0
            .iter()
            .any(|entry| matches!(entry, Admitted::Domain(_) | Admitted::Address(_)))
    }

    /// `logins` are those that count as the account's.
    pub fn admit(&self, account: &Account, logins: &[&str]) -> Result<(), Refusal> {
        let addresses = || {
            account
                .addresses
                .iter()
                .map(|address| address.to_ascii_lowercase())
        };
        let fits = |entry: &Admitted| match entry {
            Admitted::Login(name) => {
                account.provider == Provider::Forge
                    && logins.iter().any(|login| login.eq_ignore_ascii_case(name))
            }
            Admitted::Organisation(name) => account.organisations.contains(name),
            Admitted::Domain(domain) => addresses().any(|address| address.ends_with(domain)),
            Admitted::Address(wanted) => addresses().any(|address| address == *wanted),
        };
        if self.0.iter().any(fits) {
            return Ok(());
        }

        let hint = match self.goes_by_mail() && account.addresses.is_empty() {
            true => " Its provider gives no verified mail address for it.",
            false => "",
        };
        Err(Refusal::forbidden(
            "not_allowed",
            format!(
                "The account `{}` may not sign in here.{hint} An admin can invite you, or an operator can add you to PLANLOOP_ALLOWED_USERS.",
                text::one_line(&account.login, 80)
            ),
        ))
    }
}

impl Account {
    /// Names for its new user, the best first. They are ASCII, so that none can pass for another's.
    pub fn names(&self) -> impl Iterator<Item = String> + use<> {
        let before_at = self.login.split('@').next().unwrap_or_default();
        let plain = before_at
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c));
        let plain: String = plain.take(user::NAME_BYTES - 8).collect();
        let name = if plain.contains(char::is_alphanumeric) {
            plain
        } else {
            "user".into()
        };
        let first = Some(name.clone()).filter(|name| !name.eq_ignore_ascii_case(user::ADMIN_NAME));
        first
            .into_iter()
            .chain((2..1_000).map(move |number| format!("{name}-{number}")))
    }
}
