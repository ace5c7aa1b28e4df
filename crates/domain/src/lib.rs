//! planloop's types, workflow and plan checks. Nothing here does I/O.

pub mod access;
pub mod account;
pub mod agents;
pub mod approval;
pub mod attachment;
pub mod audit;
pub mod check_log;
pub mod checklist;
pub mod checkout;
pub mod checks;
pub mod conformance;
pub mod conversation;
pub mod egress;
pub mod environment;
pub mod event;
pub mod feedback;
pub mod forge_text;
pub mod history;
pub mod house_rules;
pub mod ids;
pub mod inbox;
pub mod input;
pub mod issue;
pub mod job;
pub mod lfs;
pub mod limits;
pub mod notification;
pub mod outcomes;
pub mod plan;
pub mod plan_check;
pub mod plan_diff;
pub mod proof;
pub mod record;
pub mod refusal;
pub mod repo_name;
pub mod result_check;
pub mod run;
pub mod session;
pub mod task;
pub mod text;
pub mod usage;
pub mod user;
pub mod waiting;
pub mod workflow;

#[cfg(test)]
mod tests;
