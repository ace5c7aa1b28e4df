//! The command line. A wrong setting is reported on one line, without its value, which may be a secret.

use std::{error::Error, net::SocketAddr};

use anyhow::{Context, anyhow};
use clap::{
    Arg, CommandFactory, FromArgMatches, Parser, Subcommand,
    error::{ContextKind, ErrorKind},
};
use dotenv::{EnvLoader, EnvSequence};
use planloop_domain::{input::one_of, job::Queue};

use crate::settings::{self, Settings};

/// Plan a change with a model that reads your repository, approve it, and get a pull request.
///
/// Each setting is a flag, an environment variable or a line in ./.env, in that order of precedence.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the gateway and the workers, with a private Postgres and Redis unless their URLs are set
    Up {
        /// Use a scripted model, a stand-in forge and data of its own
        #[arg(long)]
        demo: bool,
    },
    /// Serve HTTP, WebSocket and MCP, and run the conversations
    Gateway,
    /// Work on the queues
    Worker {
        /// Any of repos, forge, runs and summaries [default: all]
        #[arg(long, env = "PLANLOOP_QUEUES", value_delimiter = ',', value_parser = one_of::<Queue>)]
        queues: Vec<Queue>,
        /// Serve /metrics and /healthz on this address, without a token
        #[arg(long, env = "PLANLOOP_METRICS_LISTEN")]
        metrics_listen: Option<SocketAddr>,
    },
    /// Do one implementation run; started by a worker
    Runner,
    /// Serve the plan tools over MCP on standard input and output
    Mcp {
        /// Act as this token's user [default: the first user]
        #[arg(long, env = "PLANLOOP_TOKEN")]
        token: Option<String>,
    },
    /// Bring the database's schema up to date
    Migrate,
    /// Check every configured part, and give the fix for each failure
    Doctor {
        /// Also try all that a task needs on this repository, without changing it
        #[arg(long)]
        repo: Option<String>,
    },
    /// Manage users' access tokens
    Token {
        #[command(subcommand)]
        command: TokenCommand,
        /// Act on the data of `up --demo`
        #[arg(long, global = true)]
        demo: bool,
    },
    /// Print the OpenAPI document
    Openapi,
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new token for a user, who is created if need be
    Create {
        user: String,
        /// Make the user an admin
        #[arg(long, conflicts_with = "member")]
        admin: bool,
        /// Make the user a member, as a new one is by default
        #[arg(long)]
        member: bool,
        /// Limit the token to the MCP tools, so that an agent which holds it cannot approve
        #[arg(long)]
        mcp: bool,
    },
    /// Print a link that signs a user in, once
    Link {
        #[arg(default_value = planloop_domain::user::ADMIN_NAME)]
        user: String,
    },
    /// List the tokens that work
    List,
    /// Revoke one token by its id, or all of a user's by their name
    Revoke { id_or_user: String },
}

/// Names a setting by its variable, hides its value from the help, and takes an empty variable as unset.
fn as_setting(arg: Arg) -> Arg {
    let Some(name) = arg
        .get_env()
        .map(|name| name.to_string_lossy().into_owned())
    else {
        return arg;
    };
    let is_empty = std::env::var_os(&name).is_some_and(|value| value.is_empty());
    let arg = arg.hide_env(true).value_name(&*name.leak());
    if is_empty { arg.env(None) } else { arg }
}

/// Adds the lines of `.env` to the environment, each value as it was typed. Of two lines for one name, the later wins.
fn load_env_file() -> anyhow::Result<()> {
    let bytes = match std::fs::read(".env") {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(()),
        bytes => bytes.context(".env cannot be read")?,
    };
    let text = settings::file_text(".env", bytes)?;
    let loader = EnvLoader::with_reader(text.as_bytes()).sequence(EnvSequence::InputThenEnv);
    // SAFETY: no other thread exists yet.
    #[expect(
        unsafe_code,
        reason = "git, TLS and proxy settings are read from the environment by other crates"
    )]
    let loaded = unsafe { loader.load_and_modify() };
    match loaded {
        // Its message quotes the line, which may hold a secret.
        Err(dotenv::Error::Parse(error, _)) => Err(anyhow!(
            "line {} of .env cannot be read; write NAME=value, and close any quote",
            error.line()
        )),
        loaded => loaded.map(drop).context(".env cannot be read"),
    }
}

pub fn parse() -> anyhow::Result<(Command, Settings)> {
    // These two start in someone else's project, whose `.env` may name that project's own database.
    let named = Cli::command().ignore_errors(true).try_get_matches();
    if !named.is_ok_and(|named| matches!(named.subcommand_name(), Some("mcp" | "runner"))) {
        load_env_file()?;
    }
    let command = Cli::command()
        .mut_args(|arg| as_setting(arg).global(true))
        .mut_subcommands(|command| command.mut_args(as_setting));
    let cli = command
        .try_get_matches()
        .and_then(|matches| Cli::from_arg_matches(&matches))
        .map_err(|error| {
            let (ErrorKind::ValueValidation | ErrorKind::InvalidValue, Some(setting)) =
                (error.kind(), error.get(ContextKind::InvalidArg))
            else {
                error.exit()
            };
            let choices = error
                .get(ContextKind::ValidValue)
                .map(|choices| format!("use one of {choices}"));
            anyhow!(
                "{setting} is not valid: {}",
                error
                    .source()
                    .map(ToString::to_string)
                    .or(choices)
                    .unwrap_or_default()
            )
        })?;
    Ok((cli.command, cli.settings))
}
