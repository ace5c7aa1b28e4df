use std::fs;

use anyhow::{Result, anyhow, ensure};
use planloop_domain::{
    text,
    user::{self, Role, TokenKind},
};
use planloop_store::{Error, Store};
use secrecy::ExposeSecret;

use crate::{cli::TokenCommand, demo, links, settings::Settings};

pub async fn run(command: TokenCommand, settings: &Settings, store: &Store) -> Result<()> {
    match command {
        TokenCommand::Create {
            user,
            admin,
            member,
            mcp,
        } => {
            user::require_name(&user)?;
            let user = store
                .users()
                .ensure(
                    &user,
                    admin
                        .then_some(Role::Admin)
                        .or(member.then_some(Role::Member)),
                )
                .await?;
            let accounts = store.accounts().of(user.id).await?;
            if let Some(joined) = accounts.iter().find(|account| account.joined) {
                eprintln!(
                    "{} is not new: they joined with the {} account {}.",
                    user.name, joined.provider, joined.login
                );
            }
            let kind = if mcp { TokenKind::Mcp } else { TokenKind::Api };
            println!(
                "{}",
                store
                    .tokens()
                    .create(&user, kind)
                    .await?
                    .secret
                    .expose_secret()
            );
        }
        TokenCommand::Link { user: name } => {
            let user = match store.users().find(&name).await {
                Err(Error::NotFound(_)) => return Err(no_such_user(&name, settings)?),
                found => found?,
            };
            let gateway = links::gateway_url(settings, store).await?;
            println!("{}", links::to_sign_in(&gateway, store, &user).await?);
            eprintln!("It signs in as {} ({}), once.", user.name, user.role);
        }
        TokenCommand::List => {
            println!(
                "{:<36}  {:<7}  {:<10}  {:<6}  USER",
                "ID", "KIND", "CREATED", "ROLE"
            );
            for token in store.tokens().all().await? {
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
            let revoked = store.tokens().revoke(&id_or_user).await?;
            ensure!(
                revoked > 0,
                "no token has that id or user; `planloop token list` shows them"
            );
            println!("Revoked {}.", text::count(revoked, "token"));
            // Each start sets up the first user's token again, so a revoked one must not stay where it is read from.
            let is_revoked = async |token| {
                matches!(
                    store.tokens().authenticate(&token).await, Err(Error::Refused(refusal)) if refusal.code == "invalid_token"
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

fn no_such_user(name: &str, settings: &Settings) -> Result<anyhow::Error> {
    if settings.stores.database_url.is_some() {
        return Ok(anyhow!(
            "there is no user {name}; `planloop token create {name}` makes one"
        ));
    }
    let folder = settings.data_dir()?;
    let hint = match folder.join(demo::FOLDER).exists() {
        true => "add --demo for the demo's users, or give",
        false => "check the name, and give",
    };
    Ok(anyhow!(
        "there is no user {name} in {}; {hint} the server's own --data-dir or DATABASE_URL",
        folder.display()
    ))
}
