//! The life of a planning session.
//!
//! ```text
//! cloning → planning ⇄ approving → approved
//! any active phase → cancelled
//! ```

mod approving;

use super::{Decision, Effect, Moment};
use crate::{
    agents::BUILTIN,
    approval::Person,
    environment::repo_file::{self, RepoFile},
    event::{EventBody, Level, SessionSnapshot},
    ids::ConversationId,
    inbox,
    input::require_at_most,
    job::Job,
    limits,
    plan::{Author, Plan, Revision},
    refusal::Refusal,
    repo_name::{RepoName, RepoRef},
    session::{Phase, Session, SessionStatus},
    task::Link,
    text,
};

/// Enough for every problem that a check names.
const SUBMISSION_ERROR_BYTES: usize = 16 * 1024;

#[derive(Debug, Clone, PartialEq)]
pub struct NewSession {
    pub target: RepoRef,
    pub description: String,
    /// Cancel the active session, if there is one.
    pub replace: bool,
    /// Names the tool call, so that running it again finds the same session.
    pub call_key: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    Command(Command),
    /// A plan that has passed its checks.
    Proposal(Proposal),
    News(News),
    /// Another session is about to begin in the conversation.
    Successor {
        replace: bool,
    },
}

/// What a person asks for.
#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    Approve(Box<Approve>),
    Cancel,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Approve {
    pub by: Person,
    pub revision: i32,
    pub start: bool,
    /// In place of the session's.
    pub agent: Option<String>,
    /// How many approvals the operator asks for at this moment, if they say.
    pub needed: Option<i32>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Proposal {
    pub plan: Plan,
    pub author: Author,
    /// The newest revision that its author has seen.
    pub seen: Option<i32>,
    /// Names the model's call, so that running it again finds the same revision.
    pub call_key: Option<String>,
}

/// What a job has found or done.
#[derive(Debug, Clone, PartialEq)]
pub enum News {
    /// The forge knows the repository by another name.
    Renamed(RepoName),
    Fetched {
        repo: RepoName,
        branch: String,
        commit: String,
        briefing: String,
        repo_file: Box<RepoFile>,
        /// The repository's default.
        agent: String,
        approvals_needed: i32,
        /// The one that its file asks for, if the installation has none of that name.
        unknown_agent: Option<String>,
        /// Of the issue that the session starts from. Without one, its link has led to a pull request.
        issue_url: Option<String>,
    },
    FetchFailed(String),
    /// The plan that an agent submitted has passed its checks, or fails them.
    Submitted(Box<Plan>),
    SubmissionRefused(String),
    /// A request for this revision's issue is about to be sent.
    RequestingIssue {
        revision: i32,
    },
    IssueFiled {
        approved: Revision,
        issue: Link,
        /// Holds the plan, where the issue is not planloop's own.
        comment: Option<u64>,
    },
    IssueFailed(String),
    /// An issue that no task has was closed.
    StrayClosed(Link),
}

/// A new session. `first_seq` is the message that it begins with.
pub fn begin(
    conversation_id: ConversationId,
    asker: Person,
    new: NewSession,
    first_seq: i64,
    moment: Moment,
) -> Decision<Session> {
    let session = Session {
        id: moment.fresh_id.into(),
        conversation_id,
        user_id: asker.id,
        asker,
        approvals: Vec::new(),
        approvals_needed: 1,
        status: SessionStatus::Active,
        phase: Some(Phase::Cloning),
        repo: new.target.repo,
        branch_choice: new.target.branch,
        description: new.description,
        issue_number: new.target.issue,
        issue_url: None,
        base_branch: None,
        commit: None,
        revision: None,
        plan_title: None,
        task_id: None,
        start_when_approved: false,
        agent: BUILTIN.into(),
        issue_requests: 0,
        issue_requested_at: None,
        error: None,
        first_seq,
        last_seq: None,
        created_at: moment.now,
    };
    let effects = vec![
        announcement(&session),
        Effect::enqueue(Job::FetchRepo(session.id)),
    ];
    Decision {
        state: session,
        effects,
    }
}

pub fn decide(
    session: &Session,
    input: Input,
    moment: Moment,
) -> Result<Decision<Session>, Refusal> {
    let mut draft = Draft {
        session: session.clone(),
        effects: Vec::new(),
        moment,
    };
    match input {
        Input::Command(Command::Approve(approve)) => draft.approve(*approve)?,
        Input::Command(Command::Cancel) => draft.cancel()?,
        Input::Proposal(proposal) => draft.propose(proposal)?,
        Input::News(news) => draft.learn(news)?,
        Input::Successor { replace } => draft.make_way(replace)?,
    }
    Ok(Decision {
        state: draft.session,
        effects: draft.effects,
    })
}

/// Also due when the reviewers change.
pub fn ask_reviewers(session: &Session) -> Effect {
    Effect::AskReviewers {
        entry: inbox::for_reviewers(session),
        approved: session
            .approvals
            .iter()
            .map(|approval| approval.by.id)
            .collect(),
    }
}

fn announcement(session: &Session) -> Effect {
    Effect::Emit(EventBody::SessionUpdated {
        session: SessionSnapshot::from(session).into(),
    })
}

/// A decision while it is being made.
struct Draft {
    session: Session,
    effects: Vec<Effect>,
    moment: Moment,
}

impl Draft {
    /// Harmless to repeat.
    fn cancel(&mut self) -> Result<(), Refusal> {
        match self.session.status {
            SessionStatus::Approved => return Err(self.session.wrong_state()),
            SessionStatus::Cancelled => {}
            SessionStatus::Active => {
                self.end(SessionStatus::Cancelled, None);
                self.effects
                    .push(Effect::enqueue(Job::Compact(self.session.conversation_id)));
            }
        }
        Ok(())
    }

    fn make_way(&mut self, replace: bool) -> Result<(), Refusal> {
        if self.session.status != SessionStatus::Active {
            return Ok(());
        }
        if !replace {
            let message = format!(
                "A planning session for {} is already active (\"{}\"). Approve, cancel or replace it first.",
                self.session.repo,
                text::one_line(&self.session.description, 100)
            );
            return Err(Refusal::conflict("session_active", message));
        }
        self.end(SessionStatus::Cancelled, None);
        Ok(())
    }

    fn propose(
        &mut self,
        Proposal {
            plan,
            author,
            seen,
            call_key,
        }: Proposal,
    ) -> Result<(), Refusal> {
        if seen != self.session.revision {
            self.session.require_newest(seen.unwrap_or(0))?;
        }
        self.require(Phase::Planning)?;
        let number = self.session.revision.unwrap_or(0) + 1;
        require_at_most("revisions", number as usize, limits::REVISIONS as usize)?;

        let session_id = self.session.id;
        let revision = Revision {
            session_id,
            revision: number,
            text: plan.to_text(),
            plan: plan.clone(),
            author,
            seq: self.next_seq(),
            created_at: self.moment.now,
        };
        self.session.revision = Some(number);
        self.session.approvals.clear();
        self.session.start_when_approved = false;
        self.session.plan_title = Some(plan.title.clone());
        self.effects.extend([
            Effect::SaveRevision {
                revision: revision.into(),
                call_key,
            },
            Effect::Emit(EventBody::PlanProposed {
                session_id,
                revision: number,
                plan: plan.into(),
                author,
            }),
        ]);
        self.enter(Phase::Planning, None);
        Ok(())
    }

    fn learn(&mut self, news: News) -> Result<(), Refusal> {
        match news {
            News::Renamed(repo) => {
                self.session.repo = repo;
                if self.session.status == SessionStatus::Active {
                    self.announce();
                }
            }
            News::Fetched {
                repo,
                branch,
                commit,
                briefing,
                repo_file,
                agent,
                approvals_needed,
                unknown_agent,
                issue_url,
            } => {
                self.require(Phase::Cloning)?;
                self.session.issue_number = issue_url.as_ref().and(self.session.issue_number);
                self.session.issue_url = issue_url;
                self.session.repo = repo.clone();
                self.session.base_branch = Some(branch);
                self.session.commit = Some(commit);
                if let Some(name) = unknown_agent {
                    let text = format!(
                        "The {} of {repo} names the agent `{}`, which is not offered here. Unless you choose another, `{agent}` implements the plan.",
                        repo_file::NAME,
                        text::one_line(&name, 80)
                    );
                    self.effects.push(Effect::notice(Level::Warning, text));
                }
                self.session.agent = agent;
                self.session.approvals_needed = approvals_needed;
                if let Some(fault) = repo_file.fault() {
                    let text = format!(
                        "{fault} Until it is mended, only a plan that changes it can run on {repo}."
                    );
                    self.effects.push(Effect::notice(Level::Warning, text));
                }
                self.effects.push(Effect::SaveBriefing(
                    self.session.id,
                    text::storable(&briefing),
                    *repo_file,
                ));
                self.effects
                    .push(Effect::enqueue(Job::FetchHistory(self.session.id)));
                self.effects.push(Effect::RememberRepo(repo));
                self.enter(Phase::Planning, None);
            }
            News::FetchFailed(error) => {
                self.require(Phase::Cloning)?;
                self.end(SessionStatus::Cancelled, Some(text::error_text(&error)));
            }
            News::Submitted(plan) => self.propose(Proposal {
                plan: *plan,
                author: Author::Agent,
                seen: None,
                call_key: None,
            })?,
            News::SubmissionRefused(error) => {
                self.require(Phase::Planning)?;
                self.end(
                    SessionStatus::Cancelled,
                    Some(text::cut(&error, SUBMISSION_ERROR_BYTES).into()),
                );
            }
            News::RequestingIssue { revision } => {
                self.require_approving(revision)?;
                self.session.issue_requests += 1;
                self.session.issue_requested_at = Some(self.moment.now);
            }
            News::IssueFiled {
                approved,
                issue,
                comment,
            } => self.create_task(&approved, issue, comment)?,
            News::IssueFailed(error) => {
                self.require(Phase::Approving)?;
                let what = match self.session.issue_number {
                    Some(number) => format!("The plan could not be posted on issue #{number}."),
                    None => "The issue could not be created.".into(),
                };
                let error = text::error_text(&format!("{what} {error}"));
                self.enter(Phase::Planning, Some(error.clone()));
                self.effects.extend([
                    Effect::notice(
                        Level::Error,
                        format!("{error} The plan is kept: approve it again to retry."),
                    ),
                    // Once more, to close whatever a failed request did create.
                    Effect::enqueue(Job::FileIssue(self.session.id)),
                ]);
            }
            News::StrayClosed(issue) => {
                let why = match self.session.status {
                    SessionStatus::Cancelled => "planning was cancelled meanwhile",
                    SessionStatus::Approved => "the task has another",
                    SessionStatus::Active => "its approval had failed",
                };
                let text = format!(
                    "An issue was made, and has been closed because {why}: {}",
                    issue.url
                );
                self.effects.push(Effect::notice(Level::Info, text));
            }
        }
        Ok(())
    }

    fn require(&self, phase: Phase) -> Result<(), Refusal> {
        if self.session.phase == Some(phase) {
            Ok(())
        } else {
            Err(self.session.wrong_state())
        }
    }

    fn require_approving(&self, revision: i32) -> Result<(), Refusal> {
        self.require(Phase::Approving)?;
        self.session.require_newest(revision)
    }

    fn enter(&mut self, phase: Phase, error: Option<String>) {
        self.session.phase = Some(phase);
        self.session.error = error;
        self.announce();
    }

    fn end(&mut self, status: SessionStatus, error: Option<String>) {
        self.session.status = status;
        self.session.phase = None;
        self.session.error = error;
        self.session.last_seq = Some(self.next_seq());
        self.announce();
    }

    fn announce(&mut self) {
        self.effects.push(Effect::SetInbox {
            id: self.session.id.0,
            entry: inbox::for_session(&self.session),
        });
        self.effects.push(ask_reviewers(&self.session));
        self.effects.push(announcement(&self.session));
    }

    fn next_seq(&self) -> i64 {
        let emitted = self
            .effects
            .iter()
            .filter(|effect| matches!(effect, Effect::Emit(_)))
            .count();
        self.moment.next_seq + emitted as i64
    }
}
