//! The step-by-step plans of the five plan tools. A task's approved steps are one of these.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{
    history::{NoArguments, ToolSpec},
    input::{self, require_at_most, require_text},
    limits,
    refusal::Refusal,
    text,
};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StepStatus {
    Pending,
    InProgress,
    Completed,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChecklistStatus {
    InProgress,
    Completed,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema)]
pub struct Checklist {
    pub title: String,
    pub status: ChecklistStatus,
    pub completed: usize,
    pub total: usize,
    pub steps: Vec<ChecklistStep>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema)]
pub struct ChecklistStep {
    pub number: usize,
    pub description: String,
    pub status: StepStatus,
    pub completed: bool,
}

impl Checklist {
    pub fn new(title: String, steps: impl IntoIterator<Item = (String, StepStatus)>) -> Self {
        let step = |((description, status), number)| ChecklistStep {
            number,
            description,
            status,
            completed: status == StepStatus::Completed,
        };
        let steps: Vec<_> = steps.into_iter().zip(1..).map(step).collect();
        let completed = steps.iter().filter(|step| step.completed).count();
        let total = steps.len();
        let status = if completed == total {
            ChecklistStatus::Completed
        } else {
            ChecklistStatus::InProgress
        };
        Self {
            title,
            status,
            completed,
            total,
            steps,
        }
    }

    /// A plan's steps, none of them started.
    pub fn of_plan(plan: &crate::plan::Plan) -> Self {
        Self::new(
            plan.title.clone(),
            plan.steps
                .iter()
                .map(|step| (step.description.clone(), StepStatus::Pending)),
        )
    }

    /// The numbers of the steps that are completed.
    pub fn completed_steps(&self) -> Vec<i32> {
        self.steps
            .iter()
            .filter(|step| step.completed)
            .map(|step| step.number as i32)
            .collect()
    }

    /// The same steps, with these completed and none in progress.
    pub fn with_only(&self, completed: &[i32]) -> Self {
        let restate = |step: &ChecklistStep| {
            let is_completed = completed.contains(&(step.number as i32));
            (
                step.description.clone(),
                if is_completed {
                    StepStatus::Completed
                } else {
                    StepStatus::Pending
                },
            )
        };
        Self::new(self.title.clone(), self.steps.iter().map(restate))
    }

    fn with_step(self, number: i64, status: StepStatus) -> Result<Self, Refusal> {
        if !(1..=self.total as i64).contains(&number) {
            return Err(Refusal::invalid(format!(
                "There is no step {number}; the steps are 1 to {}.",
                self.total
            )));
        }
        let restate =
            |step: ChecklistStep| match (step.number as i64 == number, status, step.status) {
                (true, ..) => (step.description, status),
                (false, StepStatus::InProgress, StepStatus::InProgress) => {
                    (step.description, StepStatus::Pending)
                }
                (false, ..) => (step.description, step.status),
            };
        Ok(Self::new(self.title, self.steps.into_iter().map(restate)))
    }

    fn progress(&self) -> String {
        format!(
            "{} of {} completed",
            self.completed,
            text::count(self.total, "step")
        )
    }
}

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
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PlanTool {
    #[serde(rename = "update_plan")]
    #[strum(serialize = "update_plan")]
    Update,
    StartStep,
    CompleteStep,
    #[serde(rename = "get_plan_status")]
    #[strum(serialize = "get_plan_status")]
    Status,
    #[serde(rename = "delete_plan")]
    #[strum(serialize = "delete_plan")]
    Delete,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct Outline {
    title: String,
    /// The steps, in order.
    steps: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct StepNumber {
    /// From 1.
    step_number: i64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Command {
    Update(Outline),
    Start(i64),
    Complete(i64),
    Status,
    Delete,
}

/// What every plan tool answers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema)]
pub struct PlanToolResult {
    /// What happened, in a sentence.
    pub message: String,
    pub plan: Option<Checklist>,
}

impl PlanToolResult {
    /// What one of our own models is told. It has the steps already, so a tick does not repeat them.
    pub fn to_answer(&self, tool: PlanTool) -> String {
        match tool {
            PlanTool::StartStep | PlanTool::CompleteStep => self.message.clone(),
            PlanTool::Update | PlanTool::Status | PlanTool::Delete => self.to_text(),
        }
    }

    /// The sentence and the steps, for a model.
    pub fn to_text(&self) -> String {
        let steps = self.plan.iter().flat_map(|plan| &plan.steps);
        // Every step gets its line, however long the plan.
        let room =
            limits::TOOL_OUTPUT_BYTES / self.plan.as_ref().map_or(1, |plan| plan.total.max(1)) - 60;
        let lines = steps.map(|step| {
            format!(
                "\n{}. [{}] {}",
                step.number,
                step.status,
                text::cut(&step.description, room)
            )
        });
        std::iter::once(self.message.clone()).chain(lines).collect()
    }
}

impl PlanTool {
    /// A run can tick its checklist, but not rewrite it.
    pub const FOR_RUNS: [Self; 3] = [Self::StartStep, Self::CompleteStep, Self::Status];

    /// The tool for a caller whose `conversation_id` the server supplies.
    pub fn spec(self) -> ToolSpec {
        let name = self.into();
        match self {
            Self::Update => ToolSpec::new::<Outline>(
                name,
                "Create or replace a step-by-step checklist. A step whose text is unchanged keeps its state.",
            ),
            Self::StartStep => ToolSpec::new::<StepNumber>(
                name,
                "Mark a step of the checklist as in progress. Any other step in progress returns to pending.",
            ),
            Self::CompleteStep => ToolSpec::new::<StepNumber>(
                name,
                "Mark a step of the checklist as completed. Harmless to repeat.",
            ),
            Self::Status => {
                ToolSpec::new::<NoArguments>(name, "Get the checklist and the state of each step.")
            }
            Self::Delete => ToolSpec::new::<NoArguments>(name, "Delete the checklist."),
        }
    }

    /// The tool for a caller that names the checklist itself.
    pub fn public_spec(self) -> ToolSpec {
        let mut spec = self.spec();
        spec.schema["properties"]["conversation_id"] = json!({
            "type": "string",
            "minLength": 1,
            "maxLength": limits::CHECKLIST_KEY,
            "description": "Names the checklist. Any string, private to you; a planloop task's checklist has the task's id.",
        });
        let required = spec.schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .cloned();
        spec.schema["required"] = std::iter::once("conversation_id".into())
            .chain(required)
            .collect::<Vec<Value>>()
            .into();
        spec
    }

    pub fn command(self, arguments: Value) -> Result<Command, Refusal> {
        Ok(match self {
            Self::Update => Command::Update(input::parse::<Outline>(arguments)?.validated()?),
            Self::StartStep => Command::Start(input::parse::<StepNumber>(arguments)?.step_number),
            Self::CompleteStep => {
                Command::Complete(input::parse::<StepNumber>(arguments)?.step_number)
            }
            Self::Status => Command::Status,
            Self::Delete => Command::Delete,
        })
    }
}

/// The `conversation_id` among a public tool's arguments.
pub fn key_of(arguments: &Value) -> Result<String, Refusal> {
    match arguments.get("conversation_id").and_then(Value::as_str) {
        Some(key) if (1..=limits::CHECKLIST_KEY).contains(&key.chars().count()) => {
            Ok(text::storable(key))
        }
        _ => Err(Refusal::invalid(format!(
            "`conversation_id` must be a string of 1 to {} characters.",
            limits::CHECKLIST_KEY
        ))),
    }
}

impl Outline {
    fn validated(self) -> Result<Self, Refusal> {
        require_text("title", &self.title, limits::CHECKLIST_TITLE)?;
        if self.steps.is_empty() {
            return Err(Refusal::invalid("`steps` must hold at least one step."));
        }
        require_at_most("steps", self.steps.len(), limits::PLAN_STEPS)?;
        for (index, step) in self.steps.iter().enumerate() {
            require_text(&format!("steps[{index}]"), step, limits::STEP_TEXT)?;
        }
        Ok(self)
    }
}

impl Command {
    /// Like [`Self::apply`], for a task's checklist.
    pub fn apply_to_approved(self, current: Checklist) -> Result<PlanToolResult, Refusal> {
        if matches!(self, Self::Update(_) | Self::Delete) {
            let message = "These are a task's approved steps. They can be ticked, but not rewritten or deleted.";
            return Err(Refusal::conflict("plan_is_approved", message));
        }
        self.apply(Some(current))
    }

    /// The checklist after this command, and what to tell the caller.
    pub fn apply(self, current: Option<Checklist>) -> Result<PlanToolResult, Refusal> {
        let (message, plan) = match (self, current) {
            (Self::Update(Outline { title, steps }), current) => {
                let verb = if current.is_some() {
                    "updated"
                } else {
                    "created"
                };
                let mut unmatched = current.map(|plan| plan.steps).unwrap_or_default();
                let steps = steps.into_iter().map(|description| {
                    let same = unmatched
                        .iter()
                        .position(|old| old.description == description);
                    (
                        description,
                        same.map_or(StepStatus::Pending, |index| unmatched.remove(index).status),
                    )
                });
                let plan = Checklist::new(title, steps);
                (
                    format!(
                        "Plan \"{}\" {verb} in PostgreSQL: {}.",
                        plan.title,
                        plan.progress()
                    ),
                    Some(plan),
                )
            }
            (Self::Start(number), Some(plan)) => (
                format!("Step {number} is in progress."),
                Some(plan.with_step(number, StepStatus::InProgress)?),
            ),
            (Self::Complete(number), Some(plan)) => {
                let plan = plan.with_step(number, StepStatus::Completed)?;
                (
                    format!("Step {number} is completed: {}.", plan.progress()),
                    Some(plan),
                )
            }
            (Self::Start(_) | Self::Complete(_), None) => {
                let message = "There is no plan here. Create one with update_plan first.";
                return Err(Refusal::new(
                    crate::refusal::RefusalKind::NotFound,
                    "no_plan",
                    message,
                ));
            }
            (Self::Status, Some(plan)) => (
                format!(
                    "Plan \"{}\" is {}: {}.",
                    plan.title,
                    plan.status,
                    plan.progress()
                ),
                Some(plan),
            ),
            (Self::Status, None) => ("There is no plan.".into(), None),
            (Self::Delete, Some(plan)) => (
                format!("Plan \"{}\" deleted from PostgreSQL.", plan.title),
                None,
            ),
            (Self::Delete, None) => ("There was no plan to delete.".into(), None),
        };
        Ok(PlanToolResult { message, plan })
    }
}
