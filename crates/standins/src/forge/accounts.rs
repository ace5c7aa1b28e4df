//! The people who can sign in. An account keeps its id when its login changes.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::LOGIN;

const LOGIN_ID: u64 = 4242;
const FIRST_ID: u64 = 10_000;
const DERIVED_IDS: u64 = 1_000_000;

#[derive(Default)]
pub(super) struct Accounts(BTreeMap<u64, Account>);

#[derive(Clone, Deserialize)]
pub(super) struct Account {
    #[serde(skip)]
    pub id: u64,
    pub login: String,
    /// The first is the primary one.
    #[serde(default)]
    pub emails: Vec<Email>,
    /// By the organisation's login.
    #[serde(default)]
    pub orgs: BTreeMap<String, Membership>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Email {
    pub email: String,
    pub verified: bool,
}

#[derive(Clone, Deserialize)]
#[serde(default)]
pub(super) struct Membership {
    pub state: String,
    pub role: String,
}

impl Default for Membership {
    fn default() -> Self {
        Self {
            state: "active".into(),
            role: "member".into(),
        }
    }
}

/// Any login can write on an issue, with or without an account.
pub(super) fn derived_id(login: &str) -> u64 {
    let mix = |id: u64, byte: u8| (id * 31 + u64::from(byte)) % DERIVED_IDS;
    match login {
        LOGIN => LOGIN_ID,
        _ => login.bytes().fold(7, mix) + FIRST_ID,
    }
}

impl Accounts {
    /// Returns its id, or `None` if the login is taken.
    pub fn add(&mut self, mut account: Account) -> Option<u64> {
        if self.named(&account.login).is_some() {
            return None;
        }
        let mut id = derived_id(&account.login);
        while self.0.contains_key(&id) {
            id += DERIVED_IDS;
        }
        account.id = id;
        self.0.insert(id, account);
        Some(id)
    }

    /// Returns its id, or `None` if there is no such account or `to` is taken.
    pub fn rename(&mut self, login: &str, to: &str) -> Option<u64> {
        let id = self.named(login)?.id;
        if self.named(to).is_some_and(|other| other.id != id) {
            return None;
        }
        self.0.get_mut(&id)?.login = to.into();
        Some(id)
    }

    pub fn all(&self) -> impl Iterator<Item = &Account> {
        self.0.values()
    }

    pub fn named(&self, login: &str) -> Option<&Account> {
        self.all()
            .find(|account| account.login.eq_ignore_ascii_case(login))
    }

    pub fn numbered(&self, id: u64) -> Option<&Account> {
        self.0.get(&id)
    }

    /// Of whoever has `login` now.
    pub fn id_of(&self, login: &str) -> u64 {
        self.named(login)
            .map_or_else(|| derived_id(login), |account| account.id)
    }
}
