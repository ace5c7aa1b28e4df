//! A reply as each API streams it.

use serde_json::{Value, json};

use super::{
    Fault, Reply,
    request::{Api, Request},
};

pub(super) enum Piece {
    Event(String),
    Pace,
    Hold,
    Stall,
}

pub(super) fn error(api: Api, kind: &str, message: &str) -> Value {
    match api {
        Api::Anthropic => json!({ "type": "error", "error": { "type": kind, "message": message } }),
        Api::OpenAi => json!({ "error": { "type": kind, "message": message } }),
    }
}

struct Stream {
    api: Api,
    pieces: Vec<Piece>,
    /// The next content block.
    index: usize,
}

impl Stream {
    fn event(&mut self, data: Value) {
        self.pieces.push(Piece::Event(match data["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {data}\n\n"),
            None => format!("data: {data}\n\n"),
        }));
    }

    fn chunk(&mut self, delta: Value, finish_reason: Option<&str>) {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish_reason });
        self.event(json!({ "id": "chatcmpl-scripted", "object": "chat.completion.chunk", "model": "scripted", "choices": [choice] }));
    }

    fn open_block(&mut self, block: Value) {
        self.event(
            json!({ "type": "content_block_start", "index": self.index, "content_block": block }),
        );
    }

    fn delta(&mut self, delta: Value) {
        self.event(json!({ "type": "content_block_delta", "index": self.index, "delta": delta }));
    }

    fn close_block(&mut self) {
        self.event(json!({ "type": "content_block_stop", "index": self.index }));
        self.index += 1;
    }

    fn text(&mut self, reply: &Reply) {
        let is_block = self.api == Api::Anthropic && !reply.text.is_empty();
        if is_block {
            self.open_block(json!({ "type": "text", "text": "" }));
        }
        for (index, word) in reply.text.split_inclusive(' ').enumerate() {
            match self.api {
                Api::Anthropic => self.delta(json!({ "type": "text_delta", "text": word })),
                Api::OpenAi => self.chunk(json!({ "content": word }), None),
            }
            self.pieces.push(if index == 0 && reply.hold {
                Piece::Hold
            } else {
                Piece::Pace
            });
        }
        if is_block {
            self.close_block();
        } else if reply.text.is_empty() && reply.hold {
            self.pieces.push(Piece::Hold);
        }
    }

    fn calls(&mut self, reply: &Reply) {
        for (index, call) in reply.calls.iter().enumerate() {
            let id = format!("toolu_{}", uuid::Uuid::new_v4().simple());
            let arguments = call
                .raw
                .clone()
                .or(call.input.as_ref().map(Value::to_string))
                .unwrap_or_default();
            let halves = <[&str; 2]>::from(
                arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2)),
            );
            if self.api == Api::Anthropic {
                self.open_block(
                    json!({ "type": "tool_use", "id": id, "name": call.name, "input": {} }),
                );
                halves.iter().for_each(|half| {
                    self.delta(json!({ "type": "input_json_delta", "partial_json": half }))
                });
                self.close_block();
            } else {
                let start = json!({ "index": index, "id": id, "type": "function", "function": { "name": call.name, "arguments": "" } });
                let rest =
                    halves.map(|half| json!({ "index": index, "function": { "arguments": half } }));
                [start]
                    .into_iter()
                    .chain(rest)
                    .for_each(|part| self.chunk(json!({ "tool_calls": [part] }), None));
            }
        }
    }
}

/// A token is counted as four bytes of the request, or one word of the reply.
pub(super) fn pieces(request: &Request, reply: &Reply, request_bytes: usize) -> Vec<Piece> {
    let input = request_bytes / 4;
    let output = reply.text.split(' ').count() + 10 * reply.calls.len();
    let mut stream = Stream {
        api: request.api,
        pieces: Vec::new(),
        index: 0,
    };
    if request.api == Api::Anthropic {
        let usage = json!({ "input_tokens": input, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0, "output_tokens": 1 });
        let message = json!({ "id": "msg_scripted", "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage });
        stream.event(json!({ "type": "message_start", "message": message }));
        stream.event(json!({ "type": "ping" }));
        if let Some(thinking) = &reply.thinking {
            stream.open_block(json!({ "type": "thinking", "thinking": "", "signature": "" }));
            stream.delta(json!({ "type": "thinking_delta", "thinking": thinking }));
            stream.delta(json!({ "type": "signature_delta", "signature": request.signature(request.messages.len()) }));
            stream.close_block();
        }
    } else {
        stream.chunk(json!({ "role": "assistant", "content": null }), None);
    }
    stream.text(reply);
    stream.calls(reply);
    let stop = |with_calls, without| {
        reply.stop.as_deref().unwrap_or(if reply.calls.is_empty() {
            without
        } else {
            with_calls
        })
    };
    match (reply.fault, request.api) {
        (Some(Fault::ErrorEvent), api) => stream.event(error(
            api,
            "overloaded_error",
            reply.error.as_deref().unwrap_or("Overloaded"),
        )),
        (Some(Fault::Stall), _) => stream.pieces.push(Piece::Stall),
        (Some(Fault::Cut), _) => {}
        (None, Api::Anthropic) => {
            let delta =
                json!({ "stop_reason": stop("tool_use", "end_turn"), "stop_sequence": null });
            stream.event(json!({ "type": "message_delta", "delta": delta, "usage": { "output_tokens": output } }));
            stream.event(json!({ "type": "message_stop" }));
        }
        (None, Api::OpenAi) => {
            stream.chunk(json!({}), Some(stop("tool_calls", "stop")));
            stream.event(json!({ "choices": [], "usage": { "prompt_tokens": input, "completion_tokens": output } }));
            stream.pieces.push(Piece::Event("data: [DONE]\n\n".into()));
        }
    }
    stream.pieces
}
