//! A reply as a stream of events and pauses. Each API's events have a module.

mod anthropic;
mod chat;
mod responses;

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    LONGEST_PAUSE, Reply,
    request::{Api, Request},
};

const KEEP_ALIVE_EVERY_MS: u64 = 200;
/// When every reply says that it was made, in Unix time.
const CREATED: u64 = 1_767_225_600;

pub(super) enum Piece {
    Event(String),
    Pace,
    Hold,
    Pause(Duration),
}

/// A token is counted as four bytes of the request, or one word of the reply.
#[derive(Clone, Copy)]
struct Usage {
    input: usize,
    output: usize,
}

pub(super) fn error(api: Api, kind: &str, message: &str) -> Value {
    let error = json!({ "type": kind, "message": message });
    match api {
        Api::Anthropic => json!({ "type": "error", "error": error }),
        Api::OpenAi | Api::Responses => json!({ "error": error }),
    }
}

/// The error that `reply` scripts, with `otherwise` as its message if it gives none.
pub(super) fn failure(api: Api, reply: &Reply, kind: &str, otherwise: &str) -> Value {
    let mut failure = error(api, kind, reply.error.as_deref().unwrap_or(otherwise));
    if let Some(raw) = &reply.raw {
        failure["error"]["metadata"] = json!({ "raw": raw, "provider_name": "Scripted" });
    }
    failure
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(' ')
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2))
        .into()
}

/// The scripted stop reason, or else the API's usual one.
fn stop_reason<'a>(reply: &'a Reply, with_calls: &'a str, without: &'a str) -> &'a str {
    let usual = if reply.calls.is_empty() {
        without
    } else {
        with_calls
    };
    reply.stop.as_deref().unwrap_or(usual)
}

#[derive(Default)]
struct Stream {
    pieces: Vec<Piece>,
}

impl Stream {
    fn event(&mut self, data: Value) {
        self.pieces.push(Piece::Event(match data["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {data}\n\n"),
            None => format!("data: {data}\n\n"),
        }));
    }

    fn keep_alive(&mut self, milliseconds: u64) {
        let pause = Duration::from_millis(KEEP_ALIVE_EVERY_MS);
        for _ in 0..milliseconds.div_ceil(KEEP_ALIVE_EVERY_MS) {
            self.pieces.push(Piece::Event(": keep-alive\n\n".into()));
            self.pieces.push(Piece::Pause(pause));
        }
    }

    /// The reply's text, with one event for each word. A reply without text is held all the same.
    fn text(&mut self, reply: &Reply, mut event: impl FnMut(&str) -> Value) {
        for (index, word) in words(&reply.text).enumerate() {
            self.event(event(word));
            self.pieces.push(if index == 0 && reply.hold {
                Piece::Hold
            } else {
                Piece::Pace
            });
        }
        if reply.text.is_empty() && reply.hold {
            self.pieces.push(Piece::Hold);
        }
    }

    fn stall(&mut self) {
        self.pieces.push(Piece::Pause(LONGEST_PAUSE));
    }
}

pub(super) fn pieces(request: &Request, reply: &Reply, request_bytes: usize) -> Vec<Piece> {
    let usage = Usage {
        input: request_bytes / 4,
        output: reply.text.split(' ').count() + 10 * reply.calls.len(),
    };
    let write = match request.api {
        Api::Anthropic => anthropic::write,
        Api::OpenAi => chat::write,
        Api::Responses => responses::write,
    };
    let mut stream = Stream::default();
    stream.keep_alive(reply.keep_alive_ms);
    write(&mut stream, request, reply, usage);
    stream.pieces
}
