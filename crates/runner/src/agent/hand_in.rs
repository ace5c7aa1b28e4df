//! From the model's last word to the run's ending: work that is too large or fails its commands goes back to it.

use anyhow::ensure;
use planloop_agent::{model::ModelError, tool_loop::Ending};
use planloop_domain::{
    environment::repo_file::Allowed,
    limits, record,
    run::{OUT_OF_TIME, RunEnding, Verification},
    task::landing,
    text,
};
use planloop_repo::briefing;
use tokio_util::sync::CancellationToken;

use super::{Agent, Implementer, plans_repo_file};
use crate::{verify, worktree::Work};

/// How often work that fails its `verify` commands, or is too large, goes back to the model before that is reported.
const RETURNS: usize = 2;

/// Work that the model has called done, and that was verified.
struct HandedIn {
    summary: String,
    verify: Vec<Verification>,
    work: Work,
}

impl Agent<'_> {
    /// How the run ends, and its work.
    pub(super) async fn implement(
        &mut self,
        mut implementer: Implementer,
        out_of_time: &CancellationToken,
    ) -> anyhow::Result<(RunEnding, Work)> {
        let mut earlier: Option<HandedIn> = None;
        let mut returns = 0;
        loop {
            let ending = implementer.take_turn(self, out_of_time).await;
            if ending == Ending::Done
                && let Some(words) = self.hear().await
            {
                implementer.tell(
                    self,
                    format!("{words}\n\nAct on that, and then give your whole summary again."),
                );
                continue;
            }
            let Some(work) = self.work_so_far().await? else {
                let problem = format!(
                    "The change is larger than the limit of {} MB, and {} MB of LFS content.",
                    limits::PATCH_BYTES >> 20,
                    limits::LFS_BYTES >> 20
                );
                ensure!(
                    ending == Ending::Done && returns < RETURNS,
                    "{problem} Build output may be missing from .gitignore."
                );
                returns += 1;
                implementer.tell(
                    self,
                    format!(
                        "{problem} Remove build output and other large files from the working tree."
                    ),
                );
                continue;
            };
            if ending != Ending::Done {
                return Ok((self.unfinished(ending), work));
            }
            // The model has only said why it leaves the failure alone, which is no account of its work.
            if let Some(unchanged) = earlier.take_if(|earlier| earlier.work == work) {
                return Ok(self.finished(unchanged));
            }
            let has_markers = landing::adds_own_markers(&record::readable(&work.patch));
            let markers =
                has_markers.then(|| "There are still conflict markers in the files.".into());
            if let Some(fault) = markers
                .or(self.repo_file_fault().await?)
                .filter(|_| returns < RETURNS)
            {
                returns += 1;
                implementer.tell(
                    self,
                    format!("{fault} Mend it, and then give your whole summary again."),
                );
                continue;
            }

            let verifying = verify::run(self.brief, &self.tools.shell);
            let Some(verify) = out_of_time
                .run_until_cancelled(verifying)
                .await
                .transpose()?
            else {
                return Ok((self.unfinished(Ending::Stopped), work));
            };
            let said = implementer.last_words(self);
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
                work,
            };
            if failures.is_empty() || handed_in.work.patch.is_empty() || returns == RETURNS {
                return Ok(self.finished(handed_in));
            }

            // What the commands left behind must not become part of the work.
            self.tools.ledger.get_mut().undo_since_work().await?;
            self.tools
                .submodules
                .get_mut()
                .pass_over_changes(&self.tools.tree)
                .await;
            returns += 1;
            earlier = Some(handed_in);
            implementer.tell(self, format!(
                "These verify commands fail. If the cause is in your change, fix it and say what you changed; your summary \
                 so far is kept. If it is not, change nothing.\n{failures}"
            ));
        }
    }

    /// No proof would find it, since the file applies only once it is merged.
    async fn repo_file_fault(&self) -> anyhow::Result<Option<String>> {
        if !plans_repo_file(self.brief) {
            return Ok(None);
        }
        let file = briefing::repo_file(&self.tools.tree.files(None).await?, &Allowed::default());
        Ok(file.fault().map(Into::into))
    }

    fn finished(
        &self,
        HandedIn {
            summary,
            verify,
            work,
        }: HandedIn,
    ) -> (RunEnding, Work) {
        work.omissions
            .iter()
            .for_each(|omission| self.tools.log.line(omission));
        // The summary is cut at its end, and the omissions must stay.
        let summary = text::cut(&summary, 15_000).into_owned();
        let summary = [&[summary][..], &work.omissions].concat().join("\n\n");
        (RunEnding::Finished { summary, verify }, work)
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
}
