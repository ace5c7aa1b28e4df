//! The work of a run: the model, its history and its checkpoints.

mod hand_in;

use std::{
    convert::Infallible,
    sync::{OnceLock, atomic::Ordering},
};

use anyhow::bail;
use async_trait::async_trait;
use planloop_agent::{model::Request, summary, tool_loop::Host};
use planloop_domain::{
    checklist::PlanTool,
    environment::{KNOWN_TOOLS, repo_file},
    history::{Entry, ToolCall, ToolOutput, ToolSpec, unseen_tail},
    plan::code_block,
    run::{Brief, Checkpoint, RunEnding, RunKind, RunResult},
    text,
    usage::Usage,
};
use planloop_repo::briefing;
use tokio_util::sync::CancellationToken;

use crate::{
    assignment::{self, Assignment},
    saving::Saving,
    tools::{self, Tools},
    verify,
    workspace::{Site, Workspace},
    worktree::{SubmoduleWatch, Work},
};

const PROMPT: &str = include_str!("../prompts/runner.md");
const RESUMING: &str = "You were paused, and go on in a new sandbox. Your changes to the repository are restored; nothing else is.";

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
    saving: Saving,
}

/// `history` is that of the work which the run goes on from.
pub(crate) async fn work(
    site: Site<'_>,
    history: Vec<Entry>,
    out_of_time: &CancellationToken,
) -> anyhow::Result<RunResult> {
    let Site { gateway, log, .. } = site;
    let Workspace {
        tree,
        mut ledger,
        shell,
        failed_setup,
    } = site.prepare().await?;
    let mut brief = site.brief.clone();
    let failed_setup = failed_setup
        .map(|failed| text::tail(&brief.hide_secrets(&failed.report), 1_500).to_owned());
    // The task's own work may have broken the set-up, or its plan may be to mend it.
    let is_models_to_mend =
        brief.kind != RunKind::Implement || !site.kept.is_empty() || plans_repo_file(&brief);
    if let Some(output) = failed_setup.as_ref().filter(|_| !is_models_to_mend) {
        bail!("The repository's set-up command failed:\n{output}");
    }
    if brief.environment.setup.is_some() {
        ledger.note_setup().await?;
    }

    let programs = verify::missing_programs(&brief.verify, &shell).await?;
    if !programs.is_empty() && !brief.verify_waived && failed_setup.is_none() {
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

    let failure = failed_setup.map(|output| {
        format!(
            "The set-up fails on this checkout, so dependencies may be missing:\n{}",
            code_block("", &output)
        )
    });
    let of_setup: Vec<_> = failure.into_iter().chain(ledger.setup_notice()).collect();
    let outline = briefing::briefing(&tree.files(None).await?);
    let mut agent = Agent {
        brief: &brief,
        saving: Saving::new(tree.lfs.clone(), brief.checkout.own_lfs.clone()),
        tools: Tools {
            gateway,
            log,
            submodules: SubmoduleWatch::begin(&tree).await?.into(),
            ledger: ledger.into(),
            tree,
            shell,
            step_is_done: false.into(),
            question: OnceLock::new(),
        },
        specs: tools::specs(),
        assignment: Assignment::new(&brief, &outline, &site.folders.home, &of_setup)?,
        history,
        rounds: 0,
    };
    agent.open();
    let (ending, work) = agent.implement(out_of_time).await?;
    let work = agent.saving.pack(gateway, work, agent.history).await?;
    Ok(RunResult { ending, work })
}

fn plans_repo_file(brief: &Brief) -> bool {
    brief
        .planned_files
        .iter()
        .any(|path| path == repo_file::NAME)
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

    /// `None` if it is over a limit.
    async fn work_so_far(&mut self) -> anyhow::Result<Option<Work>> {
        let work = self.tools.ledger.get_mut().work().await?;
        let mut work = work.filter(|work| self.saving.lfs_fits(work));
        if let Some(work) = &mut work {
            work.omissions
                .extend(self.tools.submodules.get_mut().omission(&self.tools.tree));
        }
        Ok(work)
    }

    async fn save_checkpoint(&mut self) -> anyhow::Result<()> {
        let Some(work) = self.work_so_far().await? else {
            bail!("the change is too large");
        };
        let gateway = self.tools.gateway;
        let checkpoint = self
            .saving
            .pack(gateway, work, self.history.clone())
            .await?;
        Ok(gateway.save_checkpoint(&checkpoint).await?)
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
        // Only here do the files, the history and the checklist agree.
        if ends_round
            && self
                .saving
                .take_turn(self.tools.step_is_done.swap(false, Ordering::Relaxed))
            && let Err(error) = self.save_checkpoint().await
        {
            self.tools
                .log
                .line(format!("No checkpoint was saved: {error:#}"));
        }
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
