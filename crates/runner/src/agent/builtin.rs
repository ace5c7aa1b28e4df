//! planloop's own implementer: the tool loop, with its reminders and summaries.

use std::convert::Infallible;

use async_trait::async_trait;
use planloop_agent::{
    model::Request,
    summary,
    tool_loop::{self, Ending, Host},
};
use planloop_domain::{
    checklist::PlanTool,
    history::{Entry, ToolCall, ToolOutput, ToolSpec, unseen_tail},
    run::RunKind,
    task::reason::Steer,
    usage::Usage,
};
use tokio_util::sync::CancellationToken;

use super::{Agent, PROMPT, SUMMARISED, steering};
use crate::{
    assignment::{self, Assignment},
    tools,
};

/// Agents drift from a plan that they are not reminded of (arXiv 2604.12147).
const ROUNDS_BETWEEN_REMINDERS: usize = 10;

pub(super) struct Builtin {
    specs: Vec<ToolSpec>,
    rounds: usize,
}

struct Turn<'turn, 'run> {
    builtin: &'turn mut Builtin,
    agent: &'turn mut Agent<'run>,
}

impl Builtin {
    pub fn new() -> Self {
        Self {
            specs: tools::specs(),
            rounds: 0,
        }
    }

    pub async fn take_turn(
        &mut self,
        agent: &mut Agent<'_>,
        out_of_time: &CancellationToken,
    ) -> Ending {
        let gateway = agent.tools.gateway;
        let Ok(ending) = tool_loop::run(
            gateway,
            &mut Turn {
                builtin: self,
                agent,
            },
            out_of_time,
        )
        .await;
        agent.tools.shell.stop_all_background().await;
        ending
    }
}

impl Turn<'_, '_> {
    async fn remind(&mut self) {
        let status = self
            .agent
            .tools
            .gateway
            .plan_tool(PlanTool::Status, &serde_json::json!({}))
            .await;
        if let Some(reminder) = status
            .ok()
            .and_then(|status| assignment::reminder(&status.plan?))
        {
            self.agent.tell(reminder);
        }
    }
}

#[async_trait]
impl Host for Turn<'_, '_> {
    type Error = Infallible;

    fn request(&self) -> Request<'_> {
        Request::new(PROMPT, &self.builtin.specs, &self.agent.history)
    }

    fn context_tokens(&self) -> usize {
        self.agent.brief.context_tokens
    }

    /// The relay counts rounds, where the run cannot tamper with the count.
    fn limit_reached(&self) -> Option<String> {
        None
    }

    fn is_parallel(&self, tool: &str) -> bool {
        planloop_repo::tools::is_read_tool(tool)
    }

    fn is_paused(&self) -> bool {
        self.agent.tools.question.get().is_some()
    }

    async fn call(&self, call: &ToolCall) -> Result<ToolOutput, Infallible> {
        let tools = &self.agent.tools;
        let mut output = tools.call(call).await;
        output
            .text
            .extend(tools.conventions_for(call, &self.agent.history).await);
        Ok(output)
    }

    async fn before_call(&mut self) {
        if let Some(words) = self.agent.hear().await {
            self.agent.tell(words);
        }
    }

    async fn record(&mut self, entry: Option<Entry>, _: Option<Usage>) -> Result<(), Infallible> {
        let Some(entry) = entry else { return Ok(()) };
        if let Some(said) = Some(entry.spoken()).filter(|said| !said.is_empty()) {
            self.agent.tools.log.line(said);
        }
        let ends_round = matches!(entry, Entry::Results { .. });
        self.agent.history.push(entry);
        self.agent.tools.given_instructions.get_mut().clear();
        self.builtin.rounds += usize::from(ends_round);
        // Only here do the files, the history and the checklist agree.
        if ends_round {
            self.agent.save_checkpoint_if_due().await;
        }
        let is_due = ends_round && self.builtin.rounds.is_multiple_of(ROUNDS_BETWEEN_REMINDERS);
        if is_due && self.agent.brief.kind == RunKind::Implement && !self.is_paused() {
            self.remind().await;
        }
        Ok(())
    }

    async fn make_room(&mut self) -> Result<bool, Infallible> {
        let seen = self.agent.history.len() - unseen_tail(&self.agent.history);
        // With only the assignment or a summary there is nothing to win.
        if seen < 2 {
            return Ok(false);
        }
        let gateway = self.agent.tools.gateway;
        let summary = summary::summarise(
            gateway,
            None,
            &self.agent.history[..seen],
            self.agent.brief.context_tokens,
            &mut Vec::new(),
        )
        .await;
        let Ok(summary) = summary else {
            return Ok(false);
        };
        self.agent
            .tools
            .log
            .line("The run's history was summarised to fit the model.");

        let Assignment { setting, purpose } = &self.agent.assignment;
        let is_summarised = |steer: &&Steer| {
            !self.agent.history[seen..]
                .iter()
                .any(|entry| entry.tells(&steer.opening()))
        };
        let said: Vec<_> = self
            .agent
            .heard
            .iter()
            .filter(is_summarised)
            .cloned()
            .collect();
        let task = format!("{setting}\n\n{purpose}\n\n{}", steering::in_words(&said));
        let opening = Entry::User {
            text: format!("{}\n\n{SUMMARISED}\n\n{summary}", task.trim_end()),
            images: self.agent.images.clone(),
        };
        self.agent.history.splice(..seen, [opening]);
        self.agent
            .history
            .iter_mut()
            .for_each(Entry::forget_thinking);
        Ok(true)
    }
}
