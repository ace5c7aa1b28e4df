//! Links to a running gateway, and the command that prints one to sign in with.

use std::{env, path::Path};

use anyhow::Result;
use planloop_domain::user::{self, TokenKind, User};
use planloop_store::Store;
use secrecy::ExposeSecret;
use url::Url;

use crate::settings::Settings;

/// A command is seldom given the flags that its gateway has, so it goes by what that has recorded.
pub async fn gateway_url(settings: &Settings, store: &Store) -> Result<Url> {
    match (&settings.access.public_url, store.public_url().await?) {
        (None, Some(recorded)) => Ok(recorded.parse()?),
        _ => settings.public_url(),
    }
}

/// It works once.
pub async fn to_sign_in(gateway: &Url, store: &Store, user: &User) -> Result<String> {
    let code = store.tokens().create(user, TokenKind::Link).await?;
    Ok(user::sign_in_link(gateway, code.secret.expose_secret()))
}

/// `planloop token link`, as it must be typed to reach this process's data. Anyone can read it, so it holds a path only
/// where that is needed, and never a database's URL.
pub fn command(settings: &Settings, is_demo: bool) -> Result<String> {
    let quoted = |path: &Path| {
        Ok::<_, shlex::QuoteError>(shlex::try_quote(&path.to_string_lossy())?.into_owned())
    };
    let has_own_database = is_demo || settings.stores.database_url.is_none();
    let mut words = Vec::new();
    if !is_demo && Path::new(".env").exists() {
        words.push(format!("cd {} &&", quoted(&env::current_dir()?)?));
    }

    let program = env::current_exe()?;
    let on_path = which::which("planloop")
        .ok()
        .and_then(|found| found.canonicalize().ok());
    words.push(match on_path {
        Some(found) if found == program => "planloop".into(),
        _ => quoted(&program)?,
    });
    words.push("token link".into());
    if is_demo {
        words.push("--demo".into());
    }
    if has_own_database {
        words.push(format!("--data-dir {}", quoted(&settings.data_dir()?)?));
    }
    Ok(words.join(" "))
}
