//! The log of a conversation: all that its user sees.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    conversation::StepRef,
    ids::{SessionId, TaskId},
    names::named,
    plan::{Author, Plan},
    session::Session,
    task::{Task, TaskAction},
};

named!(TurnEnd { Done = "done", Stopped = "stopped", Error = "error", Limit = "limit" });
named!(Level { Info = "info", Warning = "warning", Error = "error" });

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// Counts from 1 in each conversation, without gaps.
    pub seq: i64,
    pub at: DateTime<Utc>,
    #[serde(flatten)]
    pub body: EventBody,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EventBody {
    UserMessage {
        text: String,
        client_id: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        seen_seq: Option<i64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        about: Option<StepRef>,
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
        session: Box<Session>,
    },
    TaskUpdated {
        task: Box<Task>,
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
    },
    Notice {
        level: Level,
        text: String,
    },
}

impl EventBody {
    /// The value of `type`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::UserMessage { .. } => "user_message",
            Self::RetryRequested => "retry_requested",
            Self::AssistantMessage { .. } => "assistant_message",
            Self::ToolCall { .. } => "tool_call",
            Self::ToolResult { .. } => "tool_result",
            Self::TurnEnded { .. } => "turn_ended",
            Self::SessionUpdated { .. } => "session_updated",
            Self::TaskUpdated { .. } => "task_updated",
            Self::PlanProposed { .. } => "plan_proposed",
            Self::ApprovalOffered { .. } => "approval_offered",
            Self::ActionOffered { .. } => "action_offered",
            Self::Notice { .. } => "notice",
        }
    }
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
