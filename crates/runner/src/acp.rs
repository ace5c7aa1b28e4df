//! An outside agent: a program in the run's sandbox, which the runner drives over the Agent Client Protocol.
//!
//! It is trusted no more than the repository's commands. It reaches its model through the [`Bridge`], and planloop's
//! tools through the [`ToolServer`], so it does not even hold the run's token.

mod bridge;
mod connection;
mod leftovers;
mod presets;
mod program;
mod pulse;
mod tool_server;
mod transcript;

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use agent_client_protocol::v1::schema::StopReason;
use anyhow::{Context, anyhow};
use futures::future::BoxFuture;
use planloop_agent::{model::ModelError, tool_loop::Ending};
use planloop_domain::{agents::Launch, history::Image, text};

use self::{
    bridge::Bridge,
    connection::{Connection, Session, Trouble},
    leftovers::Leftovers,
    pulse::Pulse,
    tool_server::ToolServer,
    transcript::Transcript,
};
pub(crate) use self::{
    program::locate,
    tool_server::{PendingCall, act_as_pipe},
    transcript::append_within,
};
use crate::{
    gateway::Gateway,
    log::Log,
    shell::{Process, Shell},
    workspace::Folders,
};

const START_LIMIT: Duration = Duration::from_secs(90);
/// How long an agent has to stop by itself, or to finish dying.
const GRACE: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(250);

type Answer = BoxFuture<'static, Result<StopReason, Trouble>>;

pub(crate) struct Outside {
    name: String,
    silence_limit: Duration,
    process: Process,
    leftovers: Leftovers,
    connection: Connection,
    session: Session,
    sees_images: bool,
    /// To the prompt that it is working on.
    answer: Option<Answer>,
    bridge: Bridge,
    tools: ToolServer,
    transcript: Arc<Mutex<Transcript>>,
    pulse: Pulse,
}

pub(crate) enum Event {
    Call(PendingCall),
    /// Its next model call is held back, because the user has something to say.
    Steered,
    /// It is still at work.
    Working,
    Ended(Ending),
}

/// Starts the agent and opens a session, with no model call. Returns what it calls itself.
pub(crate) async fn try_out(
    launch: &Launch,
    gateway: &Gateway,
    folders: &Folders,
) -> anyhow::Result<String> {
    folders.make_afresh()?;
    let log = Log::default();
    let home = vec![("HOME".into(), folders.home.to_string_lossy().into())];
    let shell = Shell::new(folders.repo.clone(), home, log.clone());
    Ok(Outside::start(launch, gateway, &log, &shell, folders)
        .await?
        .session
        .program)
}

impl Outside {
    pub async fn start(
        launch: &Launch,
        gateway: &Gateway,
        log: &Log,
        shell: &Shell,
        folders: &Folders,
    ) -> anyhow::Result<Self> {
        let name = &launch.name;
        let pulse = Pulse::new();
        let bridge = Bridge::start(gateway.clone(), pulse.clone(), launch).await?;
        let tools = ToolServer::start()?;
        let transcript = Arc::new(Mutex::new(Transcript::new(log.clone(), &bridge.access.key)));

        let program = locate(launch)?;
        let mut command = program::command(&program, shell);
        command.args(&launch.command[1..]);
        let mut leftovers = Leftovers::of(&program, folders, &mut command);
        presets::apply(
            launch,
            &bridge.access,
            &folders.private.join("agent"),
            &mut command,
        )?;
        let (mut process, input, output) = Process::converse(command, log.clone())
            .with_context(|| format!("The agent `{name}` could not be started"))?;

        let silence_limit = Duration::from_secs(launch.silence_seconds);
        let start_limit = START_LIMIT.min(silence_limit);
        let opening = async {
            let connection =
                Connection::open(input, output, transcript.clone(), pulse.clone()).await?;
            let session = connection
                .begin(
                    &folders.repo,
                    tools.entry.clone(),
                    presets::mode(launch.kind),
                )
                .await?;
            Ok((connection, session))
        };
        let opened = tokio::select! {
            opened = opening => opened,
            ended = process.wait(start_limit) => Err(match ended? {
                Some(_) => Trouble::Gone,
                None => Trouble::Silent(start_limit),
            }),
        };
        let (connection, session) = match opened {
            Ok(opened) => opened,
            Err(trouble) => return Err(anyhow!(explain(name, trouble, &mut process).await)),
        };

        leftovers.spare_present();
        log.line(format!(
            "The agent `{name}` takes over: {}.",
            session.program
        ));
        Ok(Self {
            name: name.clone(),
            silence_limit,
            process,
            leftovers,
            connection,
            sees_images: session.takes_images && launch.model.has_vision,
            session,
            answer: None,
            bridge,
            tools,
            transcript,
            pulse,
        })
    }

    /// Begins a turn, which [`Self::next`] then follows.
    pub fn prompt(&mut self, text: String) {
        self.prompt_with(text, &[]);
    }

    /// An agent that cannot be shown images has them as files.
    pub fn prompt_with(&mut self, text: String, images: &[Image]) {
        let images = if self.sees_images { images } else { &[] };
        self.bridge.forget_held_calls();
        self.pulse.beat();
        self.transcript().forget_last_words();
        self.answer = Some(self.connection.prompt(&self.session, text, images));
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Event {
        let Some(answer) = &mut self.answer else {
            return Event::Ended(Ending::Done);
        };
        let answer = tokio::select! {
                    biased;
                    Some(call) = self.tools.calls.recv() => {
                        self.pulse.beat();
                        self.transcript().end_message();
                        return Event::Call(call);
                    }
                    answer = answer => answer,
                    ended = self.process.wait(LOOK_EVERY) => match (ended, self.bridge.final_failure()) {
                        (_, Some(failure)) => return Event::Ended(Ending::Failed(failure)),
                        (Ok(Some(_)) | Err(_), _) => Err(Trouble::Gone),
        _ if self.bridge.holds_a_call() => return Event::Steered,
                        _ if self.pulse.silence() > self.silence_limit => Err(Trouble::Silent(self.silence_limit)),
                        _ => return Event::Working,
                    },
                };
        self.answer = None;
        if answer.is_ok() && self.bridge.holds_a_call() {
            return Event::Steered;
        }
        Event::Ended(self.ending(answer).await)
    }

    /// Agents report a model's failure in many ways, some of them as a good end. The bridge has seen what happened.
    async fn ending(&mut self, answer: Result<StopReason, Trouble>) -> Ending {
        self.transcript().end_message();
        if let Some(failure) = self.bridge.final_failure() {
            return Ending::Failed(failure);
        }
        let name = &self.name;
        let why = match (answer, self.bridge.latest_failure()) {
            (Ok(_) | Err(Trouble::Refused(_) | Trouble::WantsLogin(_)), Some(failure)) => {
                format!("The agent `{name}` gave up after a model call failed. {failure}")
            }
            (Ok(StopReason::EndTurn), None) => return Ending::Done,
            (Ok(reason), None) => {
                let why = match reason {
                    StopReason::MaxTokens => "a reply reached the model's output limit",
                    StopReason::MaxTurnRequests => "it reached its own limit on model calls",
                    StopReason::Refusal => "the model declined to go on",
                    _ => "its turn was cancelled",
                };
                format!("The agent `{name}` stopped early: {why}.")
            }
            (Err(trouble), _) => explain(name, trouble, &mut self.process).await,
        };
        Ending::Failed(ModelError::Permanent(why))
    }

    /// Ends its turn, and returns whether that worked. If not, its calls are no longer held back.
    pub async fn interrupt(&mut self) -> bool {
        if let Some(answer) = &mut self.answer {
            self.connection.cancel(&self.session);
            if tokio::time::timeout(2 * GRACE, answer).await.is_err() {
                self.bridge.stop_holding_calls();
                return false;
            }
        }
        self.answer = None;
        self.transcript().end_message();
        true
    }

    /// Asks it to stop first, so that no file is left half written.
    pub async fn stop(&mut self) {
        if let Some(answer) = self.answer.take() {
            self.connection.cancel(&self.session);
            let _ = tokio::time::timeout(GRACE, answer).await;
        }
        self.process.kill();
        self.transcript().end_message();
    }

    /// Between turns, so that no server of its commands stands in the way of `verify`, or stands in for it.
    pub fn end_leftovers(&self) {
        self.leftovers.end();
    }

    pub fn transcript(&self) -> MutexGuard<'_, Transcript> {
        lock(&self.transcript)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends the process, and says what went wrong with it.
async fn explain(name: &str, trouble: Trouble, process: &mut Process) -> String {
    let what = match trouble {
        Trouble::WantsLogin(words) => {
            return format!(
                "The agent `{name}` asks to log in ({words}). A run has no login: an operator must point the agent \
                 at the relay, as docs/agents.md says."
            );
        }
        Trouble::Refused(words) => format!("failed: {words}"),
        Trouble::Silent(time) => format!(
            "hangs: it has neither answered nor called its model for {}",
            text::count(time.as_secs() as usize, "second")
        ),
        Trouble::Gone => match process.wait(GRACE).await {
            Ok(Some(status)) => format!("ended before it was done ({status})"),
            _ => "stopped speaking the Agent Client Protocol".into(),
        },
    };
    process.kill();
    process.read_last_output().await;
    match process.report("").trim() {
        "" => format!("The agent `{name}` {}.", what.trim_end_matches('.')),
        printed => format!(
            "The agent `{name}` {}. It last printed:\n{}",
            what.trim_end_matches('.'),
            text::tail(printed, 800)
        ),
    }
}
