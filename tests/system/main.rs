//! Scenarios against the real binary, with real Postgres, Redis and git. Only the model, GitHub and the
//! Kubernetes API are stand-ins.

#![allow(clippy::unwrap_used)]

mod access;
mod agents;
mod approval;
mod cache;
mod compaction;
mod conversation;
mod day;
mod doctor;
mod events;
mod files;
mod forge_failures;
mod github;
mod harness;
mod heavy_use;
mod isolation;
mod kubernetes;
mod life;
mod main_path;
mod plan_tools;
mod planning;
mod projects;
mod providers;
mod queues;
mod review;
mod runs;
mod settings_files;
mod start;
mod team;
mod told;
mod truth;
