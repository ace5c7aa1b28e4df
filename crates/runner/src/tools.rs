//! The tools that the model has in a run.

mod edit;

use std::{path::Path, sync::OnceLock, time::Duration};

use planloop_domain::{
    checklist::PlanTool,
    history::{ToolCall, ToolOutput, ToolSpec},
    input::{one_of, require_text},
    limits,
    refusal::Refusal,
    run::RunEnding,
    text,
};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use crate::{gateway::Gateway, log::Log, shell::Shell, worktree::Worktree};

const DEFAULT_TIMEOUT_MS: u64 = 600_000;
const MAX_TIMEOUT_MS: u64 = 3_600_000;

#[derive(Deserialize, JsonSchema)]
struct Bash {
    command: String,
    /// In milliseconds; ten minutes by default.
    timeout: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct AskUser {
    /// With all that the developer needs to answer it.
    question: String,
    /// Suggested answers.
    options: Option<Vec<String>>,
    /// Only to propose these in place of the plan's verify commands, which you cannot change yourself.
    verify: Option<Vec<String>>,
}

pub(crate) fn specs() -> Vec<ToolSpec> {
    let mut specs = Vec::from(planloop_repo::tools::specs());
    specs.extend([
        ToolSpec::new::<edit::Write>("Write", "Create a text file, or replace all of one."),
        ToolSpec::new::<edit::Edit>("Edit", "Replace an exact piece of a text file."),
        ToolSpec::new::<Bash>(
            "Bash",
            "Run a shell command in the repository's root, with no input. Nothing carries over to the next command \
             but files, and background processes end with it.",
        ),
        ToolSpec::new::<AskUser>(
            "ask_user",
            "Ask the developer a question. Your work is saved, and you go on when they answer.",
        ),
    ]);
    specs.extend(PlanTool::FOR_RUNS.map(PlanTool::spec));
    specs
}

pub(crate) struct Tools<'a> {
    pub gateway: &'a Gateway,
    pub log: &'a Log,
    pub tree: Worktree,
    pub shell: Shell,
    /// Set by `ask_user`.
    pub question: OnceLock<RunEnding>,
}

impl Tools<'_> {
    pub async fn call(&self, call: &ToolCall) -> ToolOutput {
        if call.name == "Bash" {
            return self
                .bash(call)
                .await
                .unwrap_or_else(|refusal| ToolOutput::error(refusal.message));
        }
        let call = self.with_relative_paths(call);
        let subject = ["file_path", "pattern", "step_number", "question"]
            .iter()
            .find_map(|field| call.input.get(field));
        let subject = subject
            .map(|value| value.as_str().map_or_else(|| value.to_string(), Into::into))
            .unwrap_or_default();
        self.log
            .line(format!("> {} {}", call.name, text::one_line(&subject, 200)));
        let done = self.dispatch(call).await;
        if let Err(refusal) = &done {
            self.log
                .line(format!("  {}", text::one_line(&refusal.message, 300)));
        }
        done.into()
    }

    async fn dispatch(&self, call: ToolCall) -> Result<String, Refusal> {
        let failed = |error: &dyn std::fmt::Display| Refusal::invalid(format!("{error:#}"));
        self.refuse_outside_paths(&call)?;
        match call.name.as_str() {
            "Write" => edit::write(&self.tree, call.arguments()?),
            "Edit" => edit::edit(&self.tree, call.arguments()?),
            "ask_user" => {
                let AskUser {
                    question,
                    options,
                    verify,
                } = call.arguments()?;
                require_text("question", &question, limits::MESSAGE)?;
                let _ = self
                    .question
                    .set(match verify.filter(|commands| !commands.is_empty()) {
                        Some(commands) => RunEnding::ProposesVerify {
                            reason: question,
                            commands,
                        },
                        None => RunEnding::Question {
                            text: question,
                            options: options.unwrap_or_default(),
                        },
                    });
                Ok("The question is with the developer. Their answer follows.".into())
            }
            name if planloop_repo::tools::is_read_tool(name) => {
                let files = self
                    .tree
                    .files(call.input["path"].as_str())
                    .await
                    .map_err(|error| failed(&error))?;
                let stop = CancellationToken::new();
                let _stop_when_dropped = stop.clone().drop_guard();
                let reading = tokio::task::spawn_blocking(move || {
                    planloop_repo::tools::run(&files, &call, &stop)
                });
                reading.await.map_err(|error| failed(&error))?
            }
            name => {
                let tool = one_of(name).map_err(Refusal::invalid)?;
                let answer = self.gateway.plan_tool(tool, &call.input).await;
                Ok(answer.map_err(|problem| failed(&problem))?.to_answer(tool))
            }
        }
    }

    /// `/src/a.rs` is taken to be in the repository, as long as it cannot mean anything else.
    fn refuse_outside_paths(&self, call: &ToolCall) -> Result<(), Refusal> {
        for path in ["file_path", "path"]
            .iter()
            .filter_map(|field| call.input[field].as_str())
        {
            let top = path
                .strip_prefix('/')
                .and_then(|rest| rest.split('/').next())
                .filter(|top| !top.is_empty());
            let is_elsewhere = |top: &str| {
                Path::new(path).is_file()
                    || Path::new("/").join(top).exists() && !self.tree.root.join(top).exists()
            };
            if path.starts_with("~/") || top.is_some_and(is_elsewhere) {
                let path = text::one_line(path, 200);
                return Err(Refusal::invalid(format!(
                    "`{path}` is outside the repository, and this tool works only inside it. Use Bash."
                )));
            }
        }
        Ok(())
    }

    async fn bash(&self, call: &ToolCall) -> Result<ToolOutput, Refusal> {
        let Bash { command, timeout } = call.arguments()?;
        let limit =
            Duration::from_millis(timeout.unwrap_or(DEFAULT_TIMEOUT_MS).min(MAX_TIMEOUT_MS));
        let finished = self.shell.run(&command, limit, self.log).await;
        let finished = finished.map_err(|error| {
            Refusal::invalid(format!("The command could not be started: {error}."))
        })?;
        Ok(if finished.exit_code == Some(0) {
            ToolOutput::ok(finished.report)
        } else {
            ToolOutput::error(finished.report)
        })
    }

    /// Commands print absolute paths, and models copy them.
    fn with_relative_paths(&self, call: &ToolCall) -> ToolCall {
        let mut call = call.clone();
        for field in ["file_path", "path"] {
            let inside = call.input[field]
                .as_str()
                .and_then(|path| Path::new(path).strip_prefix(&self.tree.root).ok());
            if let Some(relative) = inside.and_then(|path| path.to_str()).map(str::to_owned) {
                call.input[field] = relative.into();
            }
        }
        call
    }
}
