//! The model clients, and the one tool loop that chat and runner share.

mod anthropic;
pub mod model;
mod openai;
pub mod provider;
mod stream;
pub mod summary;
pub mod tool_loop;
