//! A task's life when people, checks and failures get in its way.

mod branch;
mod interruptions;
mod questions;
mod repairs;
mod requests;
mod waiting;

use crate::harness::*;

/// A model error that is not worth another attempt.
fn model_error() -> Value {
    json!({ "status": 400, "error": "The model is confused" })
}

/// What the runner's model was last told to do.
async fn last_assignment(world: &World) -> Value {
    let request = world.standins.last_request("runner").await;
    let is_told = |message: &&Value| message["role"] == "user" && message["text"] != "";
    request["messages"].list().iter().rfind(is_told).unwrap()["text"].clone()
}
