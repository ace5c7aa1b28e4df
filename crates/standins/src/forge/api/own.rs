//! What a user's OAuth token may ask: only about its own account, and within its scopes.

use actix_web::HttpRequest;

use super::{Answer, Call, refuse};
use crate::{
    forge::{oauth::Grant, views},
    lock,
};

impl Call<'_> {
    /// `None` is a 404.
    pub(super) fn own(&mut self, grant: &Grant, http: &HttpRequest) -> Option<Answer> {
        let account = lock(&self.forge.accounts).numbered(grant.account)?.clone();
        let has_scope = |wanted: &str| grant.scopes.iter().any(|scope| scope == wanted);
        let path: Vec<_> = http.path().split('/').skip(2).collect();
        let body = match (self.method, path.as_slice()) {
            ("GET", ["v3", "user"]) => views::profile(&account.login, account.id),
            ("GET", ["v3", "user", "emails"]) if has_scope("user:email") => self
                .page(account.emails.iter().enumerate(), |(place, email)| {
                    views::email(email, place == 0)
                }),
            ("GET", ["v3", "user", "memberships", "orgs", _]) if !has_scope("read:org") => {
                return Some(refuse(403, "You need at least read:org scope"));
            }
            ("GET", ["v3", "user", "memberships", "orgs", wanted]) => {
                let mut orgs = account.orgs.iter();
                let (org, membership) = orgs.find(|(org, _)| org.eq_ignore_ascii_case(wanted))?;
                views::membership(self.forge, &account, org, membership)
            }
            _ => return None,
        };
        Some((200, body))
    }
}
