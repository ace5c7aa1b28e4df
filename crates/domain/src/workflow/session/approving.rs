//! From the approvals of a revision to its task.

use super::{Approve, Draft};
use crate::{
    approval::{Approval, Person},
    audit::Act,
    checklist::Checklist,
    ids::TaskId,
    inbox::{self, InboxEntry},
    job::Job,
    plan::Revision,
    refusal::Refusal,
    session::{Phase, SessionStatus},
    task::{Link, Stage, Task, branch},
    workflow::{Effect, task},
};

impl Draft {
    /// Harmless to repeat. A repeat can still ask for the task to start, and choose who starts it.
    pub(super) fn approve(
        &mut self,
        Approve {
            by,
            revision,
            start,
            agent,
            needed,
        }: Approve,
    ) -> Result<(), Refusal> {
        if self.session.status == SessionStatus::Cancelled {
            return Err(self.session.wrong_state());
        }
        self.session.require_newest(revision)?;
        let before = self.session.clone();
        if let Some(chosen) = agent
            .as_ref()
            .filter(|_| self.session.status == SessionStatus::Active)
        {
            self.session.agent = chosen.clone();
        }
        match (self.session.phase, self.session.task_id) {
            (Some(Phase::Planning), _) => {
                self.session.approvals_needed = needed.unwrap_or(self.session.approvals_needed);
                self.count_approval(by, revision, start);
                self.session.start_when_approved = self
                    .session
                    .approvals
                    .iter()
                    .any(|approval| approval.starts);
                if !self.session.lacks_approvals() {
                    self.enter(Phase::Approving, None);
                    self.effects
                        .push(Effect::enqueue(Job::FileIssue(self.session.id)));
                } else if self.session != before {
                    self.announce();
                }
            }
            (Some(Phase::Approving), _) => {
                self.session.start_when_approved |= start;
                if let Some(own) = self.approval_of(&by) {
                    own.starts |= start;
                }
            }
            (_, Some(task)) if start => self.effects.push(Effect::StartTask { task, agent, by }),
            _ => {}
        }
        Ok(())
    }

    /// One person counts once.
    fn count_approval(&mut self, by: Person, revision: i32, starts: bool) {
        if let Some(earlier) = self.approval_of(&by) {
            earlier.starts = starts;
            return;
        }
        self.effects
            .push(Effect::Audit(by.clone(), Act::approval(&self.session, &by)));
        self.session.approvals.push(Approval {
            by,
            revision,
            at: self.moment.now,
            starts,
        });
    }

    fn approval_of(&mut self, person: &Person) -> Option<&mut Approval> {
        self.session
            .approvals
            .iter_mut()
            .find(|approval| approval.by.is(person))
    }

    pub(super) fn create_task(
        &mut self,
        approved: &Revision,
        issue: Link,
        plan_comment: Option<u64>,
    ) -> Result<(), Refusal> {
        self.require_approving(approved.revision)?;
        let session = &self.session;
        let id = TaskId::from(self.moment.fresh_id);
        let commit = session.pinned()?;
        let checklist = Checklist::of_plan(&approved.plan);
        let task = Task {
            id,
            conversation_id: session.conversation_id,
            session_id: session.id,
            user_id: session.user_id,
            stage: Stage::Ready,
            title: approved.plan.title.clone(),
            repo: session.repo.clone(),
            base_branch: session
                .base_branch
                .clone()
                .ok_or_else(|| session.wrong_state())?,
            revision: approved.revision,
            commit: commit.into(),
            accepted_commit: commit.into(),
            base_commit: commit.into(),
            credits: Some(session.credits()),
            issue,
            plan_comment,
            pull_text: None,
            branch: branch::name(id, &approved.plan.title),
            agent: session.agent.clone(),
            pull: None,
            pull_requests: 0,
            repairs: 0,
            unattended_runs: 0,
            kept_work: None,
            backlog: Default::default(),
            verify: None,
            verify_waived: false,
            environment: Default::default(),
            scope: Default::default(),
            activity: None,
            note: None,
            steps_completed: 0,
            steps_total: checklist.total as i32,
            created_at: self.moment.now,
            updated_at: self.moment.now,
        };

        self.session.task_id = Some(id);
        self.end(SessionStatus::Approved, None);
        self.effects.push(task::announcement(&task));
        if !self.session.start_when_approved {
            let last = self.session.approvals.last();
            let is_expected = last.is_none_or(|approval| approval.by.id == task.user_id);
            self.effects.push(Effect::SetInbox {
                id: id.0,
                entry: inbox::for_task(&task).map(|entry| InboxEntry {
                    is_expected,
                    ..entry
                }),
            });
        }
        self.effects.push(Effect::CreateTask(
            task::State {
                task,
                checklist,
                runs: Vec::new(),
                proofs: Vec::new(),
            }
            .into(),
        ));
        if self.session.start_when_approved {
            let approvals = &self.session.approvals;
            let starter = approvals.iter().rfind(|approval| approval.starts);
            let by = starter
                .map_or(&self.session.asker, |approval| &approval.by)
                .clone();
            self.effects.push(Effect::StartTask {
                task: id,
                agent: None,
                by,
            });
        }
        self.effects
            .push(Effect::enqueue(Job::Compact(self.session.conversation_id)));
        Ok(())
    }
}
