//! A task's life when people, checks and failures get in its way.

mod branch;
mod interruptions;
mod outages;
mod questions;
mod quiet;
mod repairs;
mod requests;
mod waiting;

use crate::harness::*;

/// A model error that is not worth another attempt.
fn model_error() -> Value {
    json!({ "status": 400, "error": "The model is confused" })
}

/// Has the forge fail every such request, unless `more` says otherwise.
async fn fail(world: &World, method: &str, path: &str, status: u16, more: Value) {
    let mut fault = json!({ "method": method, "path": path, "status": status, "times": 1000 });
    fault
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    world.standins.forge("faults", fault).await;
}
