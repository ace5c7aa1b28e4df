//! What the models are told.

mod chat;
mod record;
mod requests;
mod tools;
mod verify;
