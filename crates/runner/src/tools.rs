//! The tools that the model has in a run.

mod bash;
mod edit;

use std::{
    collections::BTreeSet,
    path::Path,
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use planloop_domain::{
    checklist::PlanTool,
    history::{Entry, ToolCall, ToolOutput, ToolSpec},
    input::{one_of, require_text},
    limits,
    refusal::Refusal,
    run::RunEnding,
    text,
};
use planloop_repo::briefing::{INSTRUCTION_FILES, Nearby};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{
    gateway::Gateway,
    log::Log,
    shell::Shell,
    worktree::{Ledger, SubmoduleWatch, Worktree},
};

#[derive(Deserialize, JsonSchema)]
struct AskUser {
    /// With all that the developer needs to answer it.
    question: String,
    /// Suggested answers.
    options: Option<Vec<String>>,
    /// Only to propose these in place of the plan's verify commands, which you cannot change yourself.
    verify: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
struct DeliverFile {
    file_path: String,
}

pub(crate) fn specs() -> Vec<ToolSpec> {
    let mut specs = Vec::from(planloop_repo::tools::specs());
    specs.extend([
        ToolSpec::new::<edit::Write>("Write", "Create a text file, or replace all of one."),
        ToolSpec::new::<edit::Edit>("Edit", "Replace an exact piece of a text file."),
    ]);
    specs.extend(bash::specs());
    specs.extend(planloops_own());
    specs
}

/// Those that an outside agent gets too. It brings its own for files and commands.
pub(crate) fn planloops_own() -> Vec<ToolSpec> {
    let mut specs = vec![
        ToolSpec::new::<DeliverFile>(
            "deliver_file",
            "Have a file delivered as it stands, although git ignores it or the set-up made or changed it. No other file needs this.",
        ),
        ToolSpec::new::<AskUser>(
            "ask_user",
            "Ask the developer a question. Your work is saved, and you go on when they answer.",
        ),
    ];
    specs.extend(PlanTool::FOR_RUNS.map(PlanTool::spec));
    specs
}

pub(crate) struct Tools<'a> {
    pub gateway: &'a Gateway,
    pub log: &'a Log,
    pub tree: Worktree,
    pub shell: Shell,
    pub ledger: Mutex<Ledger>,
    pub submodules: Mutex<SubmoduleWatch>,
    /// A step has been completed since the last checkpoint.
    pub step_is_done: AtomicBool,
    /// The instruction files that this round's results bring, so that parallel calls bring each once.
    pub given_instructions: Mutex<BTreeSet<String>>,
    /// Set by `ask_user`.
    pub question: OnceLock<RunEnding>,
}

impl Tools<'_> {
    pub async fn call(&self, call: &ToolCall) -> ToolOutput {
        let mut output = match bash::call(&self.shell, call).await {
            Some(output) => output,
            None => self.call_other(call).await,
        };
        let may_have_written = !planloop_repo::tools::is_read_tool(&call.name);
        if may_have_written
            && let Some(warning) = self.submodules.lock().await.look(&self.tree).await
        {
            self.log.line(&warning);
            output.text = format!("{}\n\n{warning}", output.text);
        }
        output
    }

    /// The instructions near the file of a call, unless `history` has them.
    pub async fn conventions_for(&self, call: &ToolCall, history: &[Entry]) -> Option<String> {
        let call = self.with_relative_paths(call);
        let (path, _) = self.tree.locate(call.input["file_path"].as_str()?).ok()?;
        // Listing the files takes a call of git, which most repositories can be spared.
        let mut folders = path
            .match_indices('/')
            .map(|(slash, _)| self.tree.root.join(&path[..slash]));
        folders.find(|folder| {
            INSTRUCTION_FILES
                .iter()
                .any(|name| folder.join(name).exists())
        })?;

        let nearby = Nearby::of(&self.tree.files(None).await.ok()?, &[path]);
        nearby.news(history, &mut *self.given_instructions.lock().await)
    }

    async fn call_other(&self, call: &ToolCall) -> ToolOutput {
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
            "Write" | "Edit" => {
                let done = match call.name.as_str() {
                    "Write" => edit::write(&self.tree, call.arguments()?)?,
                    _ => edit::edit(&self.tree, call.arguments()?)?,
                };
                let (path, _) = self
                    .tree
                    .locate(call.input["file_path"].as_str().unwrap_or_default())?;
                self.ledger.lock().await.note_written(&path);
                Ok(done)
            }
            "deliver_file" => {
                let DeliverFile { file_path } = call.arguments()?;
                let (path, _) = self.tree.locate(&file_path)?;
                match self.ledger.lock().await.claim(&path) {
                    true => Ok(format!("`{path}` will be delivered.")),
                    false => Err(Refusal::invalid(format!("`{path}` is not a file."))),
                }
            }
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
                self.step_is_done.fetch_or(
                    answer.is_ok() && tool == PlanTool::CompleteStep,
                    Ordering::Relaxed,
                );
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
