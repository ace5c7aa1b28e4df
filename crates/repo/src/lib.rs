//! The repository cache, and Read, Glob and Grep over a commit or a working tree.
//!
//! Whatever is not `async` here blocks: call it from a thread that may.

pub mod archive;
pub mod briefing;
#[cfg(feature = "cache")]
pub mod cache;
#[cfg(feature = "cache")]
pub mod commit;
pub mod content;
#[cfg(feature = "cache")]
pub mod fetch;
pub mod git;
mod grep;
#[cfg(feature = "cache")]
pub mod history;
#[cfg(feature = "cache")]
pub mod merge_base;
pub mod pointers;
mod scope;
#[cfg(feature = "cache")]
pub mod scratch;
#[cfg(feature = "cache")]
mod sizes;
pub mod source;
#[cfg(feature = "cache")]
pub mod temporary;
pub mod tools;
#[cfg(feature = "cache")]
pub mod warm;
#[cfg(feature = "cache")]
pub mod whole;

#[cfg(test)]
mod tests;
