//! Signing in with the forge (OAuth 2) or with OpenID Connect. A provider's token is used to ask who it is, and then dropped.

mod forge;
mod oidc;
mod transport;

use oauth2::{AuthorizationCode, CsrfToken, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl};
use planloop_domain::{
    account::{Account, AllowList, Provider},
    refusal::{Refusal, RefusalKind},
    text,
};
use secrecy::SecretString;
use url::Url;

pub use crate::{forge::ForgeSignIn, oidc::OidcSignIn};

/// planloop, as it is registered with a provider.
pub struct Registration {
    pub id: String,
    pub secret: SecretString,
}

pub struct SignIn {
    pub public_url: Url,
    pub allowed: AllowList,
    pub forge: Option<ForgeSignIn>,
    pub oidc: Option<OidcSignIn>,
}

/// The secrets of one sign-in, which its browser holds until it comes back. So any gateway can finish it.
pub struct Attempt {
    provider: Provider,
    state: String,
    verifier: String,
    nonce: String,
}

impl Attempt {
    fn new(provider: Provider) -> Self {
        Self {
            provider,
            state: CsrfToken::new_random().into_secret(),
            verifier: PkceCodeChallenge::new_random_sha256().1.into_secret(),
            nonce: CsrfToken::new_random().into_secret(),
        }
    }

    /// Its parts are base64url, which has no dot.
    pub fn to_cookie(&self) -> String {
        format!(
            "{}.{}.{}.{}",
            self.provider, self.state, self.verifier, self.nonce
        )
    }

    fn from_cookie(cookie: &str) -> Option<Self> {
        let [provider, state, verifier, nonce] = cookie.splitn(4, '.').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self {
            provider: provider.parse().ok()?,
            state: state.into(),
            verifier: verifier.into(),
            nonce: nonce.into(),
        })
    }

    fn state(&self) -> CsrfToken {
        CsrfToken::new(self.state.clone())
    }

    fn verifier(&self) -> PkceCodeVerifier {
        PkceCodeVerifier::new(self.verifier.clone())
    }

    fn challenge(&self) -> PkceCodeChallenge {
        PkceCodeChallenge::from_code_verifier_sha256(&self.verifier())
    }
}

impl SignIn {
    /// Those that are set up, each with what people call it.
    pub fn providers(&self) -> Vec<(Provider, String)> {
        let forge = self
            .forge
            .iter()
            .map(|forge| (Provider::Forge, forge.label()));
        forge
            .chain(self.oidc.iter().map(|oidc| (Provider::Oidc, oidc.label())))
            .collect()
    }

    /// Where to send the browser, and what it must keep.
    pub async fn start(&self, provider: Provider) -> Result<(Url, Attempt), Refusal> {
        let attempt = Attempt::new(provider);
        let back = self.way_back(provider)?;
        let url = match provider {
            Provider::Forge => set_up(&self.forge)?.authorize_url(back, &attempt, &self.allowed)?,
            Provider::Oidc => set_up(&self.oidc)?.authorize_url(back, &attempt).await?,
        };
        Ok((url, attempt))
    }

    /// Who has come back with `code` and `state`, to the browser that holds `cookie`.
    pub async fn finish(
        &self,
        provider: Provider,
        cookie: Option<&str>,
        code: String,
        state: &str,
    ) -> Result<Account, Refusal> {
        let is_this = |attempt: &Attempt| {
            attempt.provider == provider && attempt.state == state && !state.is_empty()
        };
        let Some(attempt) = cookie.and_then(Attempt::from_cookie).filter(is_this) else {
            let message = format!(
                "This sign-in took too long, is used up, or began in another browser or at another address. Start again at {}.",
                self.public_url
            );
            return Err(Refusal::forbidden("sign_in_expired", message));
        };

        let back = self.way_back(provider)?;
        let code = AuthorizationCode::new(code);
        let mut account = match provider {
            Provider::Forge => {
                set_up(&self.forge)?
                    .account(back, &attempt, code, &self.allowed)
                    .await?
            }
            Provider::Oidc => set_up(&self.oidc)?.account(back, &attempt, code).await?,
        };
        if !(1..=255).contains(&account.subject.len()) || account.subject.contains('\0') {
            return Err(failed("The provider gave no usable id for the account."));
        }
        account.login = text::one_line(&account.login, 200);
        Ok(account)
    }

    /// A page of the web app. Each provider has its own, so that one's answer cannot pass for the other's.
    fn way_back(&self, provider: Provider) -> Result<RedirectUrl, Refusal> {
        let page = format!(
            "{}/sign-in/{provider}",
            self.public_url.as_str().trim_end_matches('/')
        );
        RedirectUrl::new(page)
            .map_err(|error| unavailable("PLANLOOP_PUBLIC_URL is not valid", &error))
    }
}

fn set_up<T>(provider: &Option<T>) -> Result<&T, Refusal> {
    provider
        .as_ref()
        .ok_or_else(|| Refusal::not_found("way to sign in"))
}

/// The provider has answered, and the answer proves nothing.
fn failed(why: &str) -> Refusal {
    Refusal::forbidden(
        "sign_in_failed",
        format!("The sign-in failed. {}", text::one_line(why, 500)),
    )
}

fn unavailable(what: &str, error: &dyn std::error::Error) -> Refusal {
    let message = format!(
        "{what}: {}.",
        text::one_line(&text::error_chain(error), 500)
    );
    Refusal::new(RefusalKind::Unavailable, "provider_unavailable", message)
}
