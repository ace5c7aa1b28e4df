//! What each command does.

mod doctor;
mod serve;
mod token;

use anyhow::Result;
use planloop_domain::user::{ADMIN_NAME, Role};

use crate::{
    cli::Command,
    demo, links,
    settings::Settings,
    stores::{Need, Stores},
};

pub async fn run(command: Command, settings: Settings) -> Result<()> {
    let mut stores = Stores::default();
    let done = dispatch(command, settings, &mut stores).await;
    stores.close().await;
    done
}

async fn dispatch(command: Command, mut settings: Settings, stores: &mut Stores) -> Result<()> {
    match command {
        Command::Up { demo } => serve::up(settings, stores, demo).await,
        Command::Gateway => serve::gateway(settings, stores).await,
        Command::Worker {
            queues,
            metrics_listen,
        } => serve::worker(settings, stores, queues, metrics_listen).await,
        Command::Runner => planloop_runner::run().await,
        Command::Mcp { token } => {
            let store = stores.open(&settings, Need::Postgres).await?;
            let user = match token {
                Some(token) => {
                    store
                        .tokens()
                        .authenticate(&token.into())
                        .await
                        .map_err(|error| anyhow::anyhow!("PLANLOOP_TOKEN is not valid: {error}"))?
                        .user
                }
                None => store.users().ensure(ADMIN_NAME, Some(Role::Admin)).await?,
            };
            let toolbox = planloop_gateway::Toolbox {
                site: settings.site(),
                public_url: links::gateway_url(&settings, &store).await?,
                store,
            };
            planloop_gateway::mcp::serve_stdio(toolbox, user.id).await
        }
        Command::Migrate => stores
            .open(&settings, Need::Postgres)
            .await
            .map(|_| println!("The schema is up to date.")),
        Command::Doctor { repo } => doctor::run(&settings, stores, repo.as_deref()).await,
        Command::Token { command, demo } => {
            if demo {
                demo::use_own_data(&mut settings)?;
            }
            token::run(
                command,
                &settings,
                &stores.open(&settings, Need::Postgres).await?,
            )
            .await
        }
        Command::Openapi => {
            println!("{:#}", planloop_gateway::document());
            Ok(())
        }
    }
}
