//! The work of a run: its implementer, its history and its checkpoints.

mod builtin;
mod hand_in;
mod outside;
mod steering;

use std::{
    collections::BTreeSet,
    sync::{OnceLock, atomic::Ordering},
};

use anyhow::bail;
use planloop_agent::tool_loop::Ending;
use planloop_domain::{
    environment::{KNOWN_TOOLS, repo_file},
    history::{Entry, Image},
    house_rules,
    plan::code_block,
    run::{Brief, Checkpoint, RunEnding, RunKind, RunResult},
    task::reason::Steer,
    text,
};
use planloop_repo::{
    briefing::{self, Nearby},
    source::Source,
};
use tokio_util::sync::CancellationToken;

use self::builtin::Builtin;
use crate::{
    acp::{self, Outside},
    assignment::Assignment,
    attachments::Attachments,
    saving::Saving,
    tools::Tools,
    verify,
    workspace::{Site, Workspace},
    worktree::{SubmoduleWatch, Work},
};

const PROMPT: &str = include_str!("../prompts/runner.md");
const SUMMARISED: &str = "Your work so far, summarised:";
const RESUMING: &str = "You were paused, and go on in a new sandbox. Your changes to the repository are restored; nothing else is.";

struct Agent<'a> {
    brief: &'a Brief,
    tools: Tools<'a>,

    /// It survives every summary.
    assignment: Assignment,
    /// Those that the plan cites. They go with the assignment.
    images: Vec<Image>,
    /// All that the user has said to this run.
    heard: Vec<Steer>,
    history: Vec<Entry>,
    saving: Saving,
}

enum Implementer {
    Builtin(Builtin),
    Outside(Box<Outside>),
}

impl Implementer {
    /// Works on what the history last tells it, until it has no more to say.
    async fn take_turn(
        &mut self,
        agent: &mut Agent<'_>,
        out_of_time: &CancellationToken,
    ) -> Ending {
        match self {
            Self::Builtin(builtin) => builtin.take_turn(agent, out_of_time).await,
            Self::Outside(outside) => agent.follow(outside, out_of_time).await,
        }
    }

    /// Begins its next turn.
    fn tell(&mut self, agent: &mut Agent<'_>, text: String) {
        if let Self::Outside(outside) = self {
            outside.prompt(text.clone());
        }
        agent.tell(text);
    }

    fn last_words(&self, agent: &Agent<'_>) -> Option<String> {
        match self {
            Self::Builtin(_) => agent
                .history
                .iter()
                .rev()
                .map(Entry::spoken)
                .find(|said| !said.is_empty()),
            Self::Outside(outside) => outside.transcript().last_words(),
        }
    }
}

/// `history` is that of the work which the run goes on from.
pub(crate) async fn work(
    site: Site<'_>,
    history: Vec<Entry>,
    out_of_time: &CancellationToken,
) -> anyhow::Result<RunResult> {
    let Site { gateway, log, .. } = site;
    // Before a set-up that may take long.
    site.brief.agent.as_ref().map(acp::locate).transpose()?;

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

    if let Some(launch) = &brief.agent {
        ledger.pass_over(launch.own_files()?);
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
    let attachments = Attachments::fetch(gateway, &brief, &site.folders.home).await?;
    let outline = outline(&tree.files(None).await?, &brief) + &attachments.text;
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
            given_instructions: Default::default(),
            question: OnceLock::new(),
        },

        assignment: Assignment::new(&brief, &outline, &site.folders.home, &of_setup)?,
        images: attachments.images,
        heard: Vec::new(),
        history,
    };
    let mut implementer = match &brief.agent {
        None => Implementer::Builtin(Builtin::new()),
        Some(launch) => {
            let outside =
                Outside::start(launch, gateway, log, &agent.tools.shell, site.folders).await?;
            Implementer::Outside(outside.into())
        }
    };
    let opening = agent.opening_prompt();
    agent.open();
    if let Implementer::Outside(outside) = &mut implementer {
        let steering = agent.hear_all().await;
        outside.prompt_with(
            format!("{opening}\n\n{steering}").trim_end().into(),
            &agent.images,
        );
    }
    let (ending, work) = agent.implement(implementer, out_of_time).await?;
    let work = agent.saving.pack(gateway, work, agent.history).await?;
    Ok(RunResult { ending, work })
}

/// The repository's briefing, the conventions near the plan's files, and its template if a pull request is to follow.
fn outline(files: &dyn Source, brief: &Brief) -> String {
    let mut outline = briefing::briefing(files);
    outline.extend(Nearby::of(files, &brief.planned_files).news(&[], &mut BTreeSet::new()));
    if let Some(template) = briefing::pull_template(files).filter(|_| brief.is_before_pull) {
        outline.extend(["\n\n", &house_rules::pull_template_request(&template)]);
    }
    outline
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
        let Assignment { setting, purpose } = &self.assignment;
        self.history.push(match self.history.is_empty() {
            true => Entry::User {
                text: format!("{setting}\n\n{purpose}"),
                images: self.images.clone(),
            },
            false => Entry::user(format!("{RESUMING}\n\n{purpose}")),
        });
    }

    fn tell(&mut self, text: String) {
        self.history.push(Entry::user(text));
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

    async fn save_checkpoint_if_due(&mut self) {
        let step_is_done = self.tools.step_is_done.swap(false, Ordering::Relaxed);
        if self.saving.take_turn(step_is_done)
            && let Err(error) = self.save_checkpoint().await
        {
            self.tools
                .log
                .line(format!("No checkpoint was saved: {error:#}"));
        }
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
}
