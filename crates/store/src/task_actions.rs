//! What a user can do to a task.

use planloop_domain::{
    event::EventBody,
    ids::TaskId,
    input::require_text,
    job::Job,
    limits,
    refusal::Refusal,
    repo_name::{BranchChoice, RepoRef},
    run::{Run, RunKind, RunOutcome, RunState},
    task::{self, Question, QuestionKind, Task, TaskAction, TaskEvent},
    text,
};

use crate::{Result, Store, sessions::NewSession, tasks::TaskRecord, tx::Tx};

impl Store {
    /// `text` is the answer or the follow-up; the other actions ignore it.
    pub async fn act_on_task(&self, id: TaskId, action: TaskAction, text: &str) -> Result<Task> {
        let (mut tx, mut record) = self.open_task(id).await?;
        tx.act(&mut record, action, text).await?;
        tx.commit().await?;
        Ok(record.task)
    }
}

impl Tx<'_> {
    pub(crate) async fn act(&mut self, record: &mut TaskRecord, action: TaskAction, text: &str) -> Result<()> {
        record.task.allow(action)?;
        if matches!(action, TaskAction::Answer | TaskAction::FollowUp) {
            require_text("text", text, limits::MESSAGE)?;
        }
        let last = self.last_run(record.task.id).await?;
        record.task.repairs = 0;
        match (action, last, record.task.question.clone()) {
            (TaskAction::Cancel, ..) => self.close_task(record, TaskEvent::Cancelled { reason: None }).await?,
            (TaskAction::FollowUp, ..) => {
                let reason = format!("The user asks for a follow-up:\n\n{text}");
                self.queue_run(record, action, RunKind::FollowUp, Some(reason), None).await?;
            }
            (TaskAction::Answer, Some(last), Some(question)) => self.answer(record, &last, &question, text).await?,
            (TaskAction::Retry, Some(last), _) => self.retry(record, last).await?,
            (TaskAction::Start | TaskAction::Answer | TaskAction::Retry, ..) => {
                self.queue_run(record, action, RunKind::Implement, None, None).await?;
            }
        }
        self.save_task(record).await
    }

    async fn retry(&mut self, record: &mut TaskRecord, mut last: Run) -> Result<()> {
        if last.outcome == Some(RunOutcome::Undelivered) {
            record.task.apply(TaskEvent::Run(TaskAction::Retry))?;
            (last.outcome, last.error, last.ended_at) = (None, None, None);
            self.move_run(record, &mut last, RunState::Delivering).await?;
            return self.enqueue(Job::DeliverRun(last.id)).await;
        }
        let news =
            format!("The attempt before this one stopped: {}", last.error.as_deref().unwrap_or("no reason given"));
        self.queue_run(record, TaskAction::Retry, last.kind, Some(adding(&last, &news)), Some(&last)).await
    }

    async fn answer(&mut self, record: &mut TaskRecord, last: &Run, question: &Question, answer: &str) -> Result<()> {
        let (kind, reason) = match question.kind {
            QuestionKind::Drift if task::picks(answer, task::PLAN_AGAIN) => {
                return self.plan_again(record, question).await;
            }
            QuestionKind::Drift if task::picks(answer, task::GO_ON) => {
                record.accepted_commit = last.base_commit.clone().unwrap_or_else(|| record.accepted_commit.clone());
                (
                    last.kind,
                    format!(
                        "The code has changed since the plan was made, and the user chose to go on. They were asked: {}",
                        question.text
                    ),
                )
            }
            QuestionKind::Drift => {
                return Err(Refusal::invalid(format!("Answer \"{}\" or \"{}\".", task::GO_ON, task::PLAN_AGAIN)).into());
            }
            QuestionKind::Repairs if task::picks(answer, task::LEAVE_IT) => {
                return Ok(record.task.apply(TaskEvent::Delivered)?);
            }
            QuestionKind::Repairs => {
                (RunKind::Repair, adding(last, &format!("The checks still fail. The user says: {answer}")))
            }
            QuestionKind::Run => (last.kind, format!("You asked: {}\n\nThe user answers: {answer}", question.text)),
        };
        self.queue_run(record, TaskAction::Answer, kind, Some(reason), Some(last)).await
    }

    /// Cancels the task, opens a session on the branch's new head, and asks the model for a new plan.
    async fn plan_again(&mut self, record: &mut TaskRecord, question: &Question) -> Result<()> {
        let reason = Some("The code changed after the plan was approved, so it is being planned again.".into());
        self.close_task(record, TaskEvent::Cancelled { reason }).await?;
        self.save_task(record).await?;
        let task = &record.task;
        let target = RepoRef { repo: task.repo.clone(), branch: BranchChoice::Named(task.base_branch.clone()) };
        let first_seq = self.next_seq();
        let new = NewSession { target, description: task.title.clone(), replace: false, call_key: None };
        self.start_session(new, first_seq).await?;
        let changes = question.text.split("\n\n").next().unwrap_or_default();
        let text = format!("Plan \"{}\" again, on the code as it is now. {changes}", task.title);
        // The user pressed a button and wrote none of this, so it must never pass for an approval.
        let client_id = format!("plan-again:{}", task.id);
        self.emit(&EventBody::UserMessage { text, client_id, seen_seq: Some(0), about: None })
    }

    /// Ends the task and its run, and has the forge tidied up.
    pub(crate) async fn close_task(&mut self, record: &mut TaskRecord, event: TaskEvent) -> Result<()> {
        record.task.apply(event)?;
        if let Some(mut run) = self.last_run(record.task.id).await?.filter(|run| run.state != RunState::Ended) {
            self.end_run(&mut run, RunOutcome::Cancelled, None).await?;
        }
        self.enqueue(Job::CloseTask(record.task.id)).await
    }
}

/// The last run's reason with `news` after it. The oldest part goes first if a chain of retries makes it long.
fn adding(last: &Run, news: &str) -> String {
    let earlier = text::tail(last.reason.as_deref().unwrap_or_default(), 4 * limits::MESSAGE);
    format!("{earlier}\n\n{news}").trim().into()
}
