//! The ways to sign in besides tokens and links.

use anyhow::{Result, bail, ensure};
use clap::Args;
use planloop_domain::{access::RepoAccess, account::AllowList};
use planloop_signin::{ForgeSignIn, OidcSignIn, Registration};
use secrecy::SecretString;

use super::{Settings, http_url, secret};

#[derive(Args, Default)]
#[command(next_help_heading = "Sign-in")]
pub struct SignIn {
    /// Who may join: logins on the forge, org/*, @mail.domain or mail addresses [default: nobody]
    #[arg(long, env = "PLANLOOP_ALLOWED_USERS")]
    allowed_users: Option<AllowList>,
    /// Of an OAuth application on the forge, which leads back to <public URL>/sign-in/forge
    #[arg(long, env = "PLANLOOP_OAUTH_CLIENT_ID")]
    oauth_client_id: Option<String>,
    #[arg(long, env = "PLANLOOP_OAUTH_CLIENT_SECRET", value_parser = secret)]
    oauth_client_secret: Option<SecretString>,
    /// An OpenID provider, which leads back to <public URL>/sign-in/oidc
    #[arg(long, env = "PLANLOOP_OIDC_ISSUER", value_parser = issuer)]
    oidc_issuer: Option<String>,
    #[arg(long, env = "PLANLOOP_OIDC_CLIENT_ID")]
    oidc_client_id: Option<String>,
    #[arg(long, env = "PLANLOOP_OIDC_CLIENT_SECRET", value_parser = secret)]
    oidc_client_secret: Option<SecretString>,
}

/// Kept as it is typed, since it must equal the provider's own spelling.
fn issuer(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    http_url(text)?;
    match text.contains("/.well-known/") {
        true => Err("give the issuer alone, without /.well-known/openid-configuration"),
        false => Ok(text.into()),
    }
}

/// `name` is what both settings start with.
fn registration(
    name: &str,
    id: &Option<String>,
    secret: &Option<SecretString>,
) -> Result<Option<Registration>> {
    match (id, secret) {
        (Some(id), Some(secret)) => Ok(Some(Registration {
            id: id.trim().into(),
            secret: secret.clone(),
        })),
        (None, None) => Ok(None),
        _ => bail!("{name}_CLIENT_ID and {name}_CLIENT_SECRET go together; set both or neither"),
    }
}

impl Settings {
    pub(super) fn ways_to_sign_in(&self) -> Result<planloop_signin::SignIn> {
        let given = &self.sign_in;
        let forge = match registration(
            "PLANLOOP_OAUTH",
            &given.oauth_client_id,
            &given.oauth_client_secret,
        )? {
            Some(registration) => Some(ForgeSignIn::new(
                self.site(),
                self.api_url()?,
                registration,
            )?),
            None => None,
        };
        ensure!(
            forge.is_some() || self.access.repo_access == RepoAccess::Shared,
            "PLANLOOP_REPO_ACCESS=forge needs users to link their forge accounts: set PLANLOOP_OAUTH_CLIENT_ID and PLANLOOP_OAUTH_CLIENT_SECRET"
        );

        let oidc = match (
            &given.oidc_issuer,
            registration(
                "PLANLOOP_OIDC",
                &given.oidc_client_id,
                &given.oidc_client_secret,
            )?,
        ) {
            (Some(issuer), Some(registration)) => {
                Some(OidcSignIn::new(issuer.clone(), registration)?)
            }
            (None, None) => None,
            _ => bail!(
                "OpenID Connect needs all of PLANLOOP_OIDC_ISSUER, PLANLOOP_OIDC_CLIENT_ID and PLANLOOP_OIDC_CLIENT_SECRET"
            ),
        };
        Ok(planloop_signin::SignIn {
            public_url: self.public_url()?,
            allowed: given.allowed_users.clone().unwrap_or_default(),
            forge,
            oidc,
        })
    }
}
