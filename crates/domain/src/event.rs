//! The log of a conversation: all that its user sees.

mod snapshots;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{ToSchema, openapi::Ref};

pub use self::snapshots::{QuestionSnapshot, SessionSnapshot, TaskSnapshot};
use crate::{
    attachment::Attachment,
    conversation::StepRef,
    ids::{QuestionId, SessionId, TaskId},
    plan::{Author, Plan},
    task::TaskAction,
};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TurnEnd {
    Done,
    Stopped,
    Error,
    Limit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
    Error,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// Counts from 1 in each conversation, without gaps.
    pub seq: i64,
    pub at: DateTime<Utc>,
    #[serde(flatten)]
    pub body: EventBody,
}

#[derive(
    Debug,
    Clone,
    PartialEq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(tag = "type", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventBody {
    UserMessage {
        text: String,
        client_id: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        seen_seq: Option<i64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        about: Option<StepRef>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<Attachment>,
        /// The reviewer who wrote it. Absent for the conversation's owner.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        author: Option<String>,
    },
    /// The user asked for a turn that did not finish to be taken up again.
    RetryRequested,
    AssistantMessage {
        text: String,
    },
    ToolCall {
        call_id: String,
        name: String,
        input: Value,
    },
    ToolResult {
        call_id: String,
        name: String,
        output: String,
        is_error: bool,
    },
    TurnEnded {
        reason: TurnEnd,
        error: Option<String>,
    },
    SessionUpdated {
        #[schema(schema_with = session_in_api)]
        session: Box<SessionSnapshot>,
    },
    TaskUpdated {
        #[schema(schema_with = task_in_api)]
        task: Box<TaskSnapshot>,
    },
    PlanProposed {
        session_id: SessionId,
        revision: i32,
        plan: Box<Plan>,
        author: Author,
    },
    /// The model took a message for approval and the consent check did not: the user gets the button.
    ApprovalOffered {
        session_id: SessionId,
        revision: i32,
    },
    /// The model suggests an action on a task. Nothing happens unless the user presses the button.
    ActionOffered {
        task_id: TaskId,
        action: TaskAction,
        text: Option<String>,
        /// The question that an answer is meant for.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        question_id: Option<QuestionId>,
    },
    Notice {
        level: Level,
        text: String,
    },
}

// The gateway sends each snapshot in the form that its routes have.
fn session_in_api() -> Ref {
    Ref::from_schema_name("Session")
}

fn task_in_api() -> Ref {
    Ref::from_schema_name("Task")
}

/// A piece of a reply that is still being written. It is never stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Delta {
    /// A retried reply has a new id, and replaces the old text.
    pub stream: String,
    /// How many Unicode code points of this stream come before `text`.
    pub offset: usize,
    pub text: String,
}

impl EventBody {
    /// A message that planloop writes in the user's name, and that must therefore never pass for an approval.
    pub fn message_for_user(text: String, client_id: String) -> Self {
        Self::UserMessage {
            text,
            client_id,
            seen_seq: Some(0),
            about: None,
            attachments: Vec::new(),
            author: None,
        }
    }
}
