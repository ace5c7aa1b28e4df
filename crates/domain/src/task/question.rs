//! What a task asks its owner, and what they can answer.

use serde::{Deserialize, Serialize};

use crate::{ids::QuestionId, input::require_text, limits, refusal::Refusal};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Question {
    pub id: QuestionId,
    pub text: String,
    pub topic: Topic,
}

#[derive(Debug, Clone, PartialEq, Eq, strum::EnumDiscriminants)]
#[strum_discriminants(name(QuestionKind), derive(Serialize, Deserialize, utoipa::ToSchema))]
#[strum_discriminants(serde(rename_all = "snake_case"))]
pub enum Topic {
    /// The run asked.
    Run { suggestions: Vec<String> },
    /// Files of the plan changed on the base branch.
    Drift,
    /// The checks still fail after the last repair.
    Repairs,
    /// Reviews keep starting runs, and the task's owner has said nothing.
    Feedback,
    /// A `verify` command needs a program that the sandbox lacks.
    CannotVerify,
    /// The run proposes other `verify` commands.
    Verify { proposed: Vec<String> },
    /// The run changed files that the plan does not name, and nothing is pushed yet.
    Scope,
}

/// An answer that planloop itself acts on. It is shown as its label.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Choice {
    #[strum(to_string = "Go on")]
    GoOn,
    #[strum(to_string = "Plan again")]
    PlanAgain,
    #[strum(to_string = "Try again")]
    TryAgain,
    #[strum(to_string = "Leave it to me")]
    LeaveIt,
    #[strum(to_string = "Discard them")]
    Discard,
    #[strum(to_string = "Use them")]
    UseThem,
    #[strum(to_string = "Keep the plan's")]
    KeepVerify,
    Allow,
    #[strum(to_string = "Leave them out")]
    LeaveOut,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    Choice(Choice),
    /// The user's own, which go to the next run.
    Words(String),
}

impl QuestionKind {
    pub fn choices(self) -> &'static [Choice] {
        match self {
            Self::Run => &[],
            Self::Drift => &[Choice::GoOn, Choice::PlanAgain],
            Self::Repairs => &[Choice::TryAgain, Choice::LeaveIt],
            Self::Feedback => &[Choice::GoOn, Choice::Discard],
            Self::CannotVerify => &[Choice::GoOn],
            Self::Verify => &[Choice::UseThem, Choice::KeepVerify],
            Self::Scope => &[Choice::Allow, Choice::LeaveOut],
        }
    }

    pub fn takes_words(self) -> bool {
        match self {
            Self::Run | Self::Repairs => true,
            Self::Drift | Self::Feedback | Self::CannotVerify | Self::Verify | Self::Scope => false,
        }
    }
}

impl Topic {
    /// `options` are those that were shown. Only a run's are not fixed.
    pub fn of(kind: QuestionKind, options: Vec<String>, commands: Vec<String>) -> Self {
        match kind {
            QuestionKind::Run => Self::Run {
                suggestions: options,
            },
            QuestionKind::Drift => Self::Drift,
            QuestionKind::Scope => Self::Scope,
            QuestionKind::Repairs => Self::Repairs,
            QuestionKind::Feedback => Self::Feedback,
            QuestionKind::CannotVerify => Self::CannotVerify,
            QuestionKind::Verify => Self::Verify { proposed: commands },
        }
    }
}

impl Question {
    pub fn kind(&self) -> QuestionKind {
        (&self.topic).into()
    }

    /// What its buttons say.
    pub fn options(&self) -> Vec<String> {
        match &self.topic {
            Topic::Run { suggestions } => suggestions.clone(),
            _ => self
                .kind()
                .choices()
                .iter()
                .map(Choice::to_string)
                .collect(),
        }
    }

    /// Reads a reply. Clients send a choice as its label, however it is typed; nothing else looks at a label.
    pub fn read(&self, reply: &str) -> Result<Answer, Refusal> {
        require_text("text", reply, limits::MESSAGE)?;
        let plain = reply
            .trim()
            .trim_end_matches(['.', '!'])
            .replace(['_', '-'], " ");
        let choice = self
            .kind()
            .choices()
            .iter()
            .find(|choice| plain.eq_ignore_ascii_case(&choice.to_string()));
        Ok(choice.map_or_else(
            || Answer::Words(reply.into()),
            |choice| Answer::Choice(*choice),
        ))
    }

    /// The refusal of an answer that does not fit.
    pub(crate) fn unfit_answer(&self) -> Refusal {
        let labels: Vec<_> = self
            .kind()
            .choices()
            .iter()
            .map(|choice| format!("\"{choice}\""))
            .collect();
        Refusal::invalid(match labels.is_empty() {
            true => "Answer in your own words.".into(),
            false => format!("Answer {}.", labels.join(" or ")),
        })
    }
}

/// The refusal of an answer to a question that is no longer the open one.
pub fn stale() -> Refusal {
    Refusal::conflict(
        "stale_question",
        "That question is no longer open, and the task now asks another. Read that one first.",
    )
}
