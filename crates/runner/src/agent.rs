//! The work of a run: set up, let the model implement, verify, and say how it ended.

use std::{convert::Infallible, path::Path, sync::OnceLock, time::Duration};

use anyhow::ensure;
use async_trait::async_trait;
use planloop_agent::{
    model::{ModelError, Request},
    summary,
    tool_loop::{self, Ending, Host},
};
use planloop_domain::{
    history::{Entry, ToolCall, ToolOutput, ToolSpec},
    limits,
    run::{Brief, Checkpoint, OUT_OF_TIME, RunEnding, RunKind, RunResult, Verification},
    text,
    usage::Usage,
};
use tokio_util::sync::CancellationToken;

use crate::{
    gateway::Gateway,
    log::Log,
    proxy,
    shell::Shell,
    tools::{self, Tools},
    worktree::Worktree,
};

const PROMPT: &str = include_str!("../prompts/runner.md");
const COMMAND_LIMIT: Duration = Duration::from_secs(30 * 60);
/// How often work that fails its `verify` commands, or is too large, goes back to the model before that is reported.
const RETURNS: usize = 2;

struct Agent<'a> {
    brief: &'a Brief,
    tools: Tools<'a>,
    specs: Vec<ToolSpec>,
    /// The plan and the repository's outline, which survive every summary.
    assignment: String,
    history: Vec<Entry>,
}

pub(crate) async fn work(gateway: &Gateway, log: &Log, folder: &Path) -> anyhow::Result<RunResult> {
    let mut brief = gateway.brief().await?;
    let out_of_time = CancellationToken::new();
    let timer = out_of_time.clone();
    let seconds = brief.seconds_left;
    tokio::spawn(async move {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        timer.cancel();
    });
    log.line(format!(
        "Checking out {} at {}",
        brief.repo, brief.base_commit
    ));
    let tree = Worktree::create(
        folder.join("repo"),
        &brief.base_commit,
        gateway.snapshot().await?,
    )
    .await?;
    let checkpoint = brief.checkpoint.take().unwrap_or_default();
    tree.apply(&checkpoint.patch).await?;

    let home = folder.join("home");
    std::fs::create_dir_all(&home)?;
    let mut variables = vec![
        ("HOME".into(), home.to_string_lossy().into()),
        ("CI".into(), "true".into()),
    ];
    variables.extend(proxy::start().await?);
    variables.extend(brief.environment.env.clone());
    let shell = Shell {
        folder: tree.root.clone(),
        variables,
    };
    if let Some(setup) = &brief.environment.setup {
        let finished = shell
            .run(setup, COMMAND_LIMIT.min(Duration::from_secs(seconds)), log)
            .await?;
        ensure!(
            finished.exit_code == Some(0),
            "The repository's set-up command failed:\n{}",
            text::tail(&finished.report, 1_500)
        );
    }

    let briefing = planloop_repo::briefing::briefing(&tree.files().await?);
    let assignment = format!(
        "The approved plan for {}:\n\n<plan>\n{}</plan>\n\n{briefing}",
        brief.repo, brief.plan_text
    );
    let tools = Tools {
        gateway,
        log,
        tree,
        shell,
        question: OnceLock::new(),
    };
    let mut agent = Agent {
        brief: &brief,
        tools,
        specs: tools::specs(),
        assignment,
        history: checkpoint.history,
    };
    agent.open();
    let (ending, patch) = agent.implement(&out_of_time).await?;
    Ok(RunResult {
        ending,
        work: Checkpoint {
            patch,
            history: agent.history,
        },
    })
}

impl Agent<'_> {
    fn purpose(&self) -> String {
        let purpose = match self.brief.kind {
            RunKind::Implement => "Implement the plan.",
            RunKind::Repair => {
                "The plan is implemented on this branch, and its checks fail. Repair that."
            }
            RunKind::FollowUp => {
                "The plan is implemented on this branch. Address the feedback below."
            }
        };
        format!(
            "{purpose}\n\n{}",
            self.brief.reason.as_deref().unwrap_or_default()
        )
        .trim()
        .into()
    }

    fn open(&mut self) {
        // An earlier run's thinking may have been signed under another release's prompt.
        self.history.iter_mut().for_each(Entry::forget_thinking);
        let lead = match self.history.is_empty() {
            true => self.assignment.as_str(),
            false => {
                "You were paused, and go on in a new sandbox. Your changes to the repository are restored; nothing else is."
            }
        };
        self.history.push(Entry::User {
            text: format!("{lead}\n\n{}", self.purpose()),
        });
    }

    /// How the run ends, and its patch.
    async fn implement(
        &mut self,
        out_of_time: &CancellationToken,
    ) -> anyhow::Result<(RunEnding, String)> {
        let mut returns = 0;
        loop {
            let Ok(ending) = tool_loop::run(self.tools.gateway, self, out_of_time).await;
            // Taken before the verify commands run, so that what they leave behind stays out of it.
            let Some(patch) = self.tools.tree.patch().await? else {
                let problem = format!(
                    "The change is larger than the limit of {} MB.",
                    limits::PATCH_BYTES >> 20
                );
                ensure!(
                    ending == Ending::Done && returns < RETURNS,
                    "{problem} Build output may be missing from .gitignore."
                );
                returns += 1;
                self.history.push(Entry::User {
                    text: format!(
                        "{problem} Remove build output and other large files from the working tree."
                    ),
                });
                continue;
            };
            let ending = match ending {
                Ending::Done => match out_of_time
                    .run_until_cancelled(self.verify())
                    .await
                    .transpose()?
                {
                    Some((_, failures))
                        if !failures.is_empty() && !patch.is_empty() && returns < RETURNS =>
                    {
                        returns += 1;
                        let text = format!(
                            "These verify commands fail. Fix the cause if it is in your change; if not, say so.\n{failures}"
                        );
                        self.history.push(Entry::User { text });
                        continue;
                    }
                    Some((verify, _)) => {
                        let summary = self
                            .history
                            .iter()
                            .rev()
                            .map(Entry::spoken)
                            .find(|said| !said.is_empty());
                        RunEnding::Finished {
                            summary: summary.unwrap_or_default(),
                            verify,
                        }
                    }
                    None => RunEnding::Budget {
                        reason: OUT_OF_TIME.into(),
                    },
                },
                Ending::Paused | Ending::Stopped => {
                    self.tools.question.take().unwrap_or(RunEnding::Budget {
                        reason: OUT_OF_TIME.into(),
                    })
                }
                Ending::Failed(ModelError::OverBudget(reason)) => RunEnding::Budget { reason },
                Ending::Failed(error) => RunEnding::Failed {
                    reason: error.to_string(),
                },
                Ending::Limit(reason) => RunEnding::Failed { reason },
            };
            if let RunEnding::Budget { reason } | RunEnding::Failed { reason } = &ending {
                self.tools.log.line(reason);
            }
            return Ok((ending, patch));
        }
    }

    /// Runs the plan's commands. Also returns the output of those that fail.
    async fn verify(&self) -> anyhow::Result<(Vec<Verification>, String)> {
        let mut reports = Vec::new();
        let mut failures = String::new();
        for command in &self.brief.verify {
            let finished = self
                .tools
                .shell
                .run(command, COMMAND_LIMIT, self.tools.log)
                .await?;
            if finished.exit_code != Some(0) {
                failures += &format!(
                    "\n$ {command}\n{}\n",
                    text::cut_middle(&finished.report, 8_000)
                );
            }
            reports.push(Verification {
                command: command.clone(),
                exit_code: finished.exit_code,
            });
        }
        Ok((reports, failures))
    }
}

#[async_trait]
impl Host for Agent<'_> {
    type Error = Infallible;

    fn request(&self) -> Request<'_> {
        Request::new(PROMPT, &self.specs, &self.history)
    }

    /// The relay counts rounds, where the run cannot tamper with the count.
    fn rounds_left(&self) -> u32 {
        u32::MAX
    }

    fn is_crowded(&self) -> bool {
        summary::is_crowded(&self.request(), self.brief.context_tokens)
    }

    fn is_parallel(&self, tool: &str) -> bool {
        planloop_repo::tools::is_read_tool(tool)
    }

    fn is_paused(&self) -> bool {
        self.tools.question.get().is_some()
    }

    async fn call(&self, call: &ToolCall) -> Result<ToolOutput, Infallible> {
        Ok(self.tools.call(call).await)
    }

    async fn record(&mut self, entry: Option<Entry>, _: Option<Usage>) -> Result<(), Infallible> {
        if let Some(said) = entry
            .as_ref()
            .map(Entry::spoken)
            .filter(|said| !said.is_empty())
        {
            self.tools.log.line(said);
        }
        self.history.extend(entry);
        Ok(())
    }

    async fn make_room(&mut self) -> Result<bool, Infallible> {
        // With only the assignment and a summary there is nothing to win.
        if self.history.len() < 3 {
            return Ok(false);
        }
        let summary = summary::summarise(
            self.tools.gateway,
            None,
            &self.history,
            self.brief.context_tokens,
            &mut Vec::new(),
        )
        .await;
        let Ok(summary) = summary else {
            return Ok(false);
        };
        self.tools
            .log
            .line("The run's history was summarised to fit the model.");
        let text = format!(
            "{}\n\n{}\n\nYour work so far, summarised:\n\n{summary}",
            self.assignment,
            self.purpose()
        );
        self.history = vec![Entry::User { text }];
        Ok(true)
    }
}
