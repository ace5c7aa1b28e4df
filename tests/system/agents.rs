//! Outside agents, several models, and what became of their work. `tests/agents` has the three real agents.

mod choice;
mod config;
mod outcomes;
mod relay;
mod runs;
mod vetting;

use crate::harness::*;

const SCRIPTED_AGENT: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/system/agents/scripted-agent.py"
);

/// The table of an agent that carries out `script`. Further keys may follow it.
pub fn scripted(name: &str, script: Value) -> String {
    let script = toml::Value::from(script.to_string());
    format!(
        "[agents.{name}]\nkind = 'acp'\ncommand = ['{SCRIPTED_AGENT}']\nenv.SCRIPT = {script}\n"
    )
}

/// A script of one entry, for every prompt.
fn always(steps: Value) -> Value {
    json!([{ "when": "<plan>", "do": steps }])
}

pub fn tick(step: u8) -> Value {
    json!({ "tool": "complete_step", "arguments": { "step_number": step } })
}

impl World {
    fn configure(&mut self, config: &str) {
        let file = self.path("planloop.toml");
        std::fs::write(&file, config).unwrap();
        self.set("PLANLOOP_CONFIG", file.to_str().unwrap());
    }

    pub async fn up_configured(config: &str) -> (Self, App) {
        let mut world = Self::new().await;
        world.configure(config);
        let app = world.start("up").await;
        (world, app)
    }
}

impl Api {
    /// A task for the sample's plan, which `agent` implements.
    pub async fn started_by(&self, agent: &str) -> Task {
        let task = self.planned().await.approve().await;
        task.act_with("start", agent).await;
        task
    }
}

impl Task {
    async fn act_with(&self, action: &str, agent: &str) -> Value {
        self.api
            .post(
                &format!("{}/{action}", self.path),
                json!({ "agent": agent }),
            )
            .await
    }

    async fn logs(&self, text: &str) {
        until(text, async || self.log().await.text().contains(text)).await;
    }
}
