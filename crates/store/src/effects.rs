//! Carrying out what the workflow has decided.

use planloop_domain::workflow::{Effect, task};

use crate::{Error, Result, audit, inbox, logs, members, repos, runs, sessions, tasks, tx::Tx};

impl Tx<'_> {
    pub(crate) async fn carry_out(&mut self, effects: Vec<Effect>) -> Result<()> {
        for effect in effects {
            match effect {
                Effect::Emit(event) => self.emit(&event)?,
                Effect::Enqueue { job, delay } => self.enqueue(job, delay).await?,
                Effect::SetInbox { id, entry } => inbox::set(self, self.user, id, entry).await?,
                Effect::AskReviewers { entry, approved } => {
                    members::ask_for_reviews(self, entry, &approved).await?
                }
                Effect::Audit(by, act) => audit::record(self.db(), Some(by.id), act).await?,
                Effect::StartSession(new) => {
                    let first_seq = self.next_seq();
                    Box::pin(sessions::start(self, new, first_seq)).await?;
                }
                Effect::SaveBriefing(session, text, repo_file) => {
                    sessions::save_briefing(self.db(), session, &text, &repo_file).await?
                }
                Effect::RememberRepo(repo) => repos::remember(self, &repo).await?,
                Effect::SaveRevision { revision, call_key } => {
                    sessions::save_revision(self.db(), &revision, call_key.as_deref()).await?;
                }
                Effect::CreateTask(state) => tasks::insert(self.db(), &state).await?,
                Effect::StartTask { task, agent, by } => {
                    let state = tasks::load_state(self, task).await?;
                    let start = task::Command::Start { agent };
                    match Box::pin(tasks::obey(self, &state, start, Some(by.id))).await {
                        Ok(_) | Err(Error::Refused(_)) => {}
                        Err(error) => return Err(error),
                    }
                }
                Effect::SaveStartingPatch(run, patch) => {
                    runs::save_starting_patch(self.db(), run, &patch).await?
                }
                Effect::DropLfs(task) => runs::drop_lfs(self.db(), task).await?,
                Effect::SaveDiff(task, diff) => tasks::save_diff(self.db(), task, &diff).await?,
                Effect::MarkFeedback(task, keys) => {
                    tasks::mark_feedback(self.db(), task, &keys).await?
                }
                Effect::Log { task, run, text } => {
                    logs::append(self.db(), task, run, &text).await?
                }
            }
        }
        Ok(())
    }
}
