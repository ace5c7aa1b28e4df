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
    checklist::PlanTool,
    environment::KNOWN_TOOLS,
    history::{Entry, ToolCall, ToolOutput, ToolSpec, unseen_tail},
    limits,
    run::{Brief, Checkpoint, OUT_OF_TIME, RunEnding, RunKind, RunResult, Verification},
    text,
    usage::Usage,
};
use tokio_util::sync::CancellationToken;

use crate::{
    assignment::{self, Assignment},
    gateway::Gateway,
    log::Log,
    proxy,
    shell::Shell,
    tools::{self, Tools},
    verify,
    worktree::Worktree,
};

const PROMPT: &str = include_str!("../prompts/runner.md");
const RESUMING: &str = "You were paused, and go on in a new sandbox. Your changes to the repository are restored; nothing else is.";
const SET_UP_LIMIT: Duration = Duration::from_secs(30 * 60);
/// How often work that fails its `verify` commands, or is too large, goes back to the model before that is reported.
const RETURNS: usize = 2;
/// Agents drift from a plan that they are not reminded of (arXiv 2604.12147).
const ROUNDS_BETWEEN_REMINDERS: usize = 10;

struct Agent<'a> {
    brief: &'a Brief,
    tools: Tools<'a>,
    specs: Vec<ToolSpec>,
    /// It survives every summary.
    assignment: Assignment,
    history: Vec<Entry>,
    rounds: usize,
}

/// Work that the model has called done, and that was verified.
struct HandedIn {
    summary: String,
    verify: Vec<Verification>,
    patch: String,
    /// The same with whatever the commands left behind, which is how the model found it again.
    patch_afterwards: Option<String>,
}

pub(crate) async fn work(gateway: &Gateway, log: &Log, folder: &Path) -> anyhow::Result<RunResult> {
    let mut brief = gateway.brief().await?;
    let time_left = Duration::from_secs(brief.seconds_left);
    let out_of_time = CancellationToken::new();
    let timer = out_of_time.clone();
    tokio::spawn(async move {
        tokio::time::sleep(time_left).await;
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
        let finished = shell.run(setup, SET_UP_LIMIT.min(time_left), log).await?;
        let output = text::tail(&finished.report, 1_500);
        ensure!(
            finished.exit_code == Some(0),
            "The repository's set-up command failed:\n{output}"
        );
    }

    let programs = verify::missing_programs(&brief.verify, &shell).await?;
    if !programs.is_empty() && !brief.verify_waived {
        log.line(format!(
            "The verify commands cannot start. Not installed: {}",
            programs.join(", ")
        ));
        return Ok(RunResult {
            ending: RunEnding::CannotVerify { programs },
            work: Checkpoint::default(),
        });
    }
    if let Some(sandbox) = &mut brief.sandbox {
        sandbox.tools = Some(shell.find_programs(KNOWN_TOOLS).await?);
    }

    let outline = planloop_repo::briefing::briefing(&tree.files(None).await?);
    let mut agent = Agent {
        brief: &brief,
        tools: Tools {
            gateway,
            log,
            tree,
            shell,
            question: OnceLock::new(),
        },
        specs: tools::specs(),
        assignment: Assignment::new(&brief, &outline, &home)?,
        history: checkpoint.history,
        rounds: 0,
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
    fn open(&mut self) {
        // An earlier run's thinking may have been signed under another release's prompt.
        self.history.iter_mut().for_each(Entry::forget_thinking);
        let lead = if self.history.is_empty() {
            &self.assignment.setting
        } else {
            RESUMING
        };
        self.tell(format!("{lead}\n\n{}", self.assignment.purpose));
    }

    fn tell(&mut self, text: String) {
        self.history.push(Entry::User { text });
    }

    /// How the run ends, and its patch.
    async fn implement(
        &mut self,
        out_of_time: &CancellationToken,
    ) -> anyhow::Result<(RunEnding, String)> {
        let mut earlier: Option<HandedIn> = None;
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
                self.tell(format!(
                    "{problem} Remove build output and other large files from the working tree."
                ));
                continue;
            };
            if ending != Ending::Done {
                return Ok((self.unfinished(ending), patch));
            }
            // The model has only said why it leaves the failure alone, which is no account of its work.
            if let Some(unchanged) =
                earlier.take_if(|earlier| earlier.patch_afterwards.as_ref() == Some(&patch))
            {
                return Ok(self.finished(unchanged));
            }

            let verifying = verify::run(&self.brief.verify, &self.tools.shell, self.tools.log);
            let Some(verify) = out_of_time
                .run_until_cancelled(verifying)
                .await
                .transpose()?
            else {
                return Ok((self.unfinished(Ending::Stopped), patch));
            };
            let said = self
                .history
                .iter()
                .rev()
                .map(Entry::spoken)
                .find(|said| !said.is_empty());
            let summary = earlier
                .map(|earlier| earlier.summary)
                .into_iter()
                .chain(said)
                .collect::<Vec<_>>()
                .join("\n\n");
            let failures = verify::failures(&verify);
            let handed_in = HandedIn {
                summary,
                verify,
                patch,
                patch_afterwards: None,
            };
            if failures.is_empty() || handed_in.patch.is_empty() || returns == RETURNS {
                return Ok(self.finished(handed_in));
            }

            returns += 1;
            earlier = Some(HandedIn {
                patch_afterwards: self.tools.tree.patch().await?,
                ..handed_in
            });
            self.tell(format!(
                "These verify commands fail. If the cause is in your change, fix it and say what you changed; your summary \
                 so far is kept. If it is not, change nothing.\n{failures}"
            ));
        }
    }

    /// A command's output goes into the pull request, where the operator's variables must not.
    fn finished(
        &self,
        HandedIn {
            summary,
            mut verify,
            patch,
            ..
        }: HandedIn,
    ) -> (RunEnding, String) {
        for output in verify
            .iter_mut()
            .filter_map(|report| report.output.as_mut())
        {
            for (name, value) in self
                .brief
                .environment
                .env
                .iter()
                .filter(|(_, value)| value.len() >= 8)
            {
                *output = output.replace(value, &format!("${name}"));
            }
        }
        (RunEnding::Finished { summary, verify }, patch)
    }

    fn unfinished(&mut self, ending: Ending) -> RunEnding {
        let out_of_time = || RunEnding::Budget {
            reason: OUT_OF_TIME.into(),
        };
        let ending = match ending {
            Ending::Done | Ending::Paused | Ending::Stopped => {
                self.tools.question.take().unwrap_or_else(out_of_time)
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
        ending
    }

    async fn remind(&mut self) {
        let status = self
            .tools
            .gateway
            .plan_tool(PlanTool::Status, &serde_json::json!({}))
            .await;
        if let Some(reminder) = status
            .ok()
            .and_then(|status| assignment::reminder(&status.plan?))
        {
            self.tell(reminder);
        }
    }
}

#[async_trait]
impl Host for Agent<'_> {
    type Error = Infallible;

    fn request(&self) -> Request<'_> {
        Request::new(PROMPT, &self.specs, &self.history)
    }

    fn context_tokens(&self) -> usize {
        self.brief.context_tokens
    }

    /// The relay counts rounds, where the run cannot tamper with the count.
    fn limit_reached(&self) -> Option<String> {
        None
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
        let Some(entry) = entry else { return Ok(()) };
        if let Some(said) = Some(entry.spoken()).filter(|said| !said.is_empty()) {
            self.tools.log.line(said);
        }
        let ends_round = matches!(entry, Entry::Results { .. });
        self.history.push(entry);
        self.rounds += usize::from(ends_round);
        let is_due = ends_round && self.rounds.is_multiple_of(ROUNDS_BETWEEN_REMINDERS);
        if is_due && self.brief.kind == RunKind::Implement && !self.is_paused() {
            self.remind().await;
        }
        Ok(())
    }

    async fn make_room(&mut self) -> Result<bool, Infallible> {
        let seen = self.history.len() - unseen_tail(&self.history);
        // With only the assignment or a summary there is nothing to win.
        if seen < 2 {
            return Ok(false);
        }
        let gateway = self.tools.gateway;
        let summary = summary::summarise(
            gateway,
            None,
            &self.history[..seen],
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

        let Assignment { setting, purpose } = &self.assignment;
        let text = format!("{setting}\n\n{purpose}\n\nYour work so far, summarised:\n\n{summary}");
        self.history.splice(..seen, [Entry::User { text }]);
        self.history.iter_mut().for_each(Entry::forget_thinking);
        Ok(true)
    }
}
