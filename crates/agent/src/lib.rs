//! The model clients, and the one tool loop that chat and runner share.

mod anthropic;
pub mod model;
mod openai;
pub mod patience;
pub mod provider;
pub mod relay;
mod responses;
pub mod roster;
mod stream;
pub mod summary;
pub mod tool_loop;
mod vision;

pub use crate::stream::read_reply;
