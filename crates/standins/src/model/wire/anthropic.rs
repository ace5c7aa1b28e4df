//! The events of Anthropic's Messages API.

use serde_json::{Value, json};

use super::{Stream, Usage, failure, halves, stop_reason};
use crate::model::{Fault, Reply, request::Request};

pub(super) fn write(stream: &mut Stream, request: &Request, reply: &Reply, usage: Usage) {
    let message = json!({
        "id": format!("msg_{}", uuid::Uuid::new_v4().simple()),
        "type": "message", "role": "assistant", "model": "scripted",
        "content": [],
        "usage": {
            "input_tokens": usage.input, "output_tokens": 1,
            "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0,
        },
    });
    stream.event(json!({ "type": "message_start", "message": message }));
    stream.event(json!({ "type": "ping" }));

    blocks(stream, request, reply);

    match reply.fault {
        Some(Fault::ErrorEvent) => stream.event(failure(
            request.api,
            reply,
            "overloaded_error",
            "Overloaded",
        )),
        Some(Fault::Stall) => stream.stall(),
        Some(Fault::Cut) => {}
        None => end(stream, reply, usage),
    }
}

fn start(index: usize, block: Value) -> Value {
    json!({ "type": "content_block_start", "index": index, "content_block": block })
}

fn delta(index: usize, delta: Value) -> Value {
    json!({ "type": "content_block_delta", "index": index, "delta": delta })
}

fn stop(index: usize) -> Value {
    json!({ "type": "content_block_stop", "index": index })
}

fn blocks(stream: &mut Stream, request: &Request, reply: &Reply) {
    let mut index = 0;
    if let Some(thinking) = &reply.thinking {
        let signature = request.signature(request.messages.len());
        stream.event(start(
            index,
            json!({ "type": "thinking", "thinking": "", "signature": "" }),
        ));
        stream.event(delta(
            index,
            json!({ "type": "thinking_delta", "thinking": thinking }),
        ));
        stream.event(delta(
            index,
            json!({ "type": "signature_delta", "signature": signature }),
        ));
        stream.event(stop(index));
        index += 1;
    }

    let has_text = !reply.text.is_empty();
    if has_text {
        stream.event(start(index, json!({ "type": "text", "text": "" })));
    }
    stream.text(reply, |word| {
        delta(index, json!({ "type": "text_delta", "text": word }))
    });
    if has_text {
        stream.event(stop(index));
        index += 1;
    }

    for (index, call) in (index..).zip(&reply.calls) {
        let block = json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": {} });
        stream.event(start(index, block));
        for half in halves(&call.arguments()) {
            stream.event(delta(
                index,
                json!({ "type": "input_json_delta", "partial_json": half }),
            ));
        }
        stream.event(stop(index));
    }
}

fn end(stream: &mut Stream, reply: &Reply, usage: Usage) {
    let reason = stop_reason(reply, "tool_use", "end_turn");
    let mut delta = json!({ "stop_reason": reason, "stop_sequence": null });
    if reason == "refusal" {
        delta["stop_details"] =
            json!({ "type": "refusal", "category": null, "explanation": reply.explanation });
    }
    let usage = json!({ "output_tokens": usage.output });
    stream.event(json!({ "type": "message_delta", "delta": delta, "usage": usage }));
    stream.event(json!({ "type": "message_stop" }));
}
