use std::fs;

use anyhow::{Result, ensure};
use planloop_domain::{ids::UserId, text, user::Role};
use planloop_store::{Error, Store, users::TokenKind};
use secrecy::ExposeSecret;

use crate::{cli::TokenCommand, settings::Settings};

pub async fn run(command: TokenCommand, settings: &Settings, store: &Store) -> Result<()> {
    match command {
        TokenCommand::Create {
            user,
            admin,
            member,
        } => {
            let is_plain = |c: char| c.is_alphanumeric() || "-_.@".contains(c);
            ensure!(
                (1..=64).contains(&user.len()) && user.chars().all(is_plain),
                "a user's name has 1 to 64 letters, digits and any of - _ . @"
            );
            let user = store
                .users()
                .ensure(
                    &user,
                    admin
                        .then_some(Role::Admin)
                        .or(member.then_some(Role::Member)),
                )
                .await?;
            println!(
                "{}",
                store
                    .users()
                    .create_token(user.id, TokenKind::Api, None)
                    .await?
                    .expose_secret()
            );
        }
        TokenCommand::Link { user } => {
            println!(
                "{}",
                sign_in_link(settings, store, store.users().named(&user).await?.id).await?
            )
        }
        TokenCommand::List => {
            println!(
                "{:<36}  {:<7}  {:<10}  {:<6}  USER",
                "ID", "KIND", "CREATED", "ROLE"
            );
            for token in store.users().tokens().await? {
                println!(
                    "{}  {:<7}  {}  {:<6}  {}",
                    token.id,
                    token.kind,
                    token.created_at.date_naive(),
                    token.role,
                    token.user
                );
            }
        }
        TokenCommand::Revoke { id_or_user } => {
            let revoked = store.users().revoke_tokens(&id_or_user).await?;
            ensure!(
                revoked > 0,
                "no token has that id or user; `planloop token list` shows them"
            );
            println!("Revoked {}.", text::count(revoked as usize, "token"));
            // Each start sets up the first user's token again, so a revoked one must not stay where it is read from.
            let is_revoked = async |token| {
                matches!(
                    store.users().authenticate(&token).await,
                    Err(Error::Refused(_))
                )
            };
            if let Ok(kept) = fs::read_to_string(settings.admin_token_file()?)
                && is_revoked(kept.trim().into()).await
            {
                fs::remove_file(settings.admin_token_file()?)?;
            }
            if let Some(given) = settings.access.admin_token.clone()
                && is_revoked(given).await
            {
                println!(
                    "Change PLANLOOP_ADMIN_TOKEN too, or the next start makes that token valid again."
                );
            }
        }
    }
    Ok(())
}

/// The code is in the fragment, which browsers do not send, and it works once.
pub async fn sign_in_link(settings: &Settings, store: &Store, user: UserId) -> Result<String> {
    let code = store
        .users()
        .create_token(user, TokenKind::Link, None)
        .await?;
    Ok(format!(
        "{}/sign-in#code={}",
        settings.public_url()?.as_str().trim_end_matches('/'),
        code.expose_secret()
    ))
}
