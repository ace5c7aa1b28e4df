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
