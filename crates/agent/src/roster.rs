//! The models of an installation, and what each is for.

use std::collections::BTreeMap;

use planloop_domain::{
    agents::{Agent, Agents},
    refusal::Refusal,
};

use crate::provider::Provider;

/// The name of the model that the variables define.
pub const DEFAULT_MODEL: &str = "default";

#[derive(Clone)]
pub struct Roster {
    pub chat: Provider,
    /// Judges whether a message approves a plan.
    pub consent: Provider,
    /// Summarises conversations.
    pub summary: Provider,
    /// By their names.
    pub models: BTreeMap<String, Provider>,
    pub agents: Agents,
}

impl Roster {
    /// An agent, and the model that its runs call.
    pub fn agent(&self, name: &str) -> Result<(&Agent, &Provider), Refusal> {
        let agent = self.agents.get(name)?;
        let model = self.models.get(&agent.model);
        Ok((agent, model.ok_or_else(|| Refusal::not_found("model"))?))
    }
}
