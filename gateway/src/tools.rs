//! The tools for a user's own agents, over MCP and over HTTP. None of them approves, merges or acts on a task.

mod submit;
mod tasks;

use planloop_domain::{
    access::RepoAccess,
    checklist::{self, PlanTool, PlanToolResult},
    history::{NoArguments, ToolSpec},
    ids::UserId,
    input,
    repo_name::ForgeSite,
};
use planloop_store::{Error, Result, Store};
use serde::Serialize;
use serde_json::Value;
use strum::VariantArray;
use url::Url;
use uuid::Uuid;

pub(crate) use self::{
    submit::{SubmitPlan, Submitted},
    tasks::{GetTask, TaskList, TaskSummary},
};

#[derive(Clone)]
pub struct Toolbox {
    pub store: Store,
    pub site: ForgeSite,
    pub public_url: Url,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tool {
    Plan(PlanTool),
    SubmitPlan,
    ListTasks,
    GetTask,
}

/// A tool's result, and the same for a client that reads only text.
pub(crate) struct Answer {
    pub value: Value,
    pub text: String,
}

impl Answer {
    fn of(result: impl Serialize) -> Self {
        let value = serde_json::json!(result);
        Self {
            text: value.to_string(),
            value,
        }
    }
}

impl Tool {
    pub fn all() -> impl Iterator<Item = Self> {
        let plan_tools = PlanTool::VARIANTS.iter().copied().map(Self::Plan);
        plan_tools.chain([Self::SubmitPlan, Self::ListTasks, Self::GetTask])
    }

    /// The error lists the names.
    pub fn named(name: &str) -> Result<Self, String> {
        let found = name
            .parse()
            .ok()
            .map(Self::Plan)
            .or_else(|| Self::all().find(|tool| tool.spec().name == name));
        found.ok_or_else(|| {
            let names: Vec<_> = Self::all().map(|tool| tool.spec().name).collect();
            format!("use one of {}", names.join(", "))
        })
    }

    pub fn spec(self) -> ToolSpec {
        match self {
            Self::Plan(tool) => tool.public_spec(),
            Self::SubmitPlan => ToolSpec::new::<SubmitPlan>(
                "submit_plan",
                "Hand a plan to planloop to implement. It is checked against the branch as the forge has it: a file to modify or \
                delete must exist, one to create must not, and each quote must stand in its file. Give the user the link that \
                comes back: only they can approve the plan there.",
            ),
            Self::ListTasks => ToolSpec::new::<NoArguments>(
                "list_tasks",
                "List the user's newest tasks, and the plans that wait for their approval.",
            ),
            Self::GetTask => {
                ToolSpec::new::<GetTask>("get_task", "Say how a task is going, with its links.")
            }
        }
    }

    pub fn output_schema(self) -> Value {
        match self {
            Self::Plan(_) => input::schema::<PlanToolResult>(),
            Self::SubmitPlan => input::schema::<Submitted>(),
            Self::ListTasks => input::schema::<TaskList>(),
            Self::GetTask => input::schema::<TaskSummary>(),
        }
    }
}

impl Toolbox {
    pub(crate) fn traced(&self, trace: Uuid) -> Self {
        Self {
            store: self.store.traced(trace),
            ..self.clone()
        }
    }

    pub(crate) async fn call(&self, user: UserId, tool: Tool, arguments: Value) -> Result<Answer> {
        Ok(match tool {
            Tool::Plan(tool) => {
                let key = checklist::key_of(&arguments)?;
                self.require_access_to(user, &key).await?;
                let result = self
                    .store
                    .checklists()
                    .command(user, &key, tool.command(arguments)?)
                    .await?;
                Answer {
                    text: result.to_text(),
                    ..Answer::of(result)
                }
            }
            Tool::SubmitPlan => Answer::of(self.submit_plan(user, input::parse(arguments)?).await?),
            Tool::ListTasks => Answer::of(self.list_tasks(user).await?),
            Tool::GetTask => Answer::of(self.get_task(user, input::parse(arguments)?).await?),
        })
    }

    /// The checklists of the user's tasks and conversations go by those ids, and tell of a repository.
    async fn require_access_to(&self, user: UserId, checklist: &str) -> Result<()> {
        let access = self.store.access();
        let Some(id) = checklist
            .parse::<Uuid>()
            .ok()
            .filter(|_| access.mode() == RepoAccess::Forge)
        else {
            return Ok(());
        };
        let conversation = match self.store.tasks().get_own(user, id.into()).await {
            Ok(task) => task.conversation_id,
            Err(Error::NotFound(_)) => id.into(),
            Err(error) => return Err(error),
        };
        match access.require_own(user, conversation).await {
            Err(Error::NotFound(_)) => Ok(()),
            allowed => allowed,
        }
    }

    /// A page of the web app.
    fn link(&self, path: &str) -> String {
        format!("{}/{path}", self.public_url.as_str().trim_end_matches('/'))
    }
}
