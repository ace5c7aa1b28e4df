//! The chunks of OpenAI's Chat Completions API.

use serde_json::{Value, json};

use super::{CREATED, Piece, Stream, Usage, failure, halves, stop_reason, words};
use crate::model::{
    Fault, Reply,
    reasoning::{Dialect, sign},
    request::Request,
};

pub(super) fn write(stream: &mut Stream, request: &Request, reply: &Reply, usage: Usage) {
    stream.event(delta(json!({ "role": "assistant", "content": null })));
    if let (Some(dialect), Some(thinking)) = (request.dialect(), &reply.thinking) {
        reasoning(stream, dialect, thinking);
    }
    stream.text(reply, |word| delta(json!({ "content": word })));

    for (index, call) in reply.calls.iter().enumerate() {
        let function = json!({ "name": call.name, "arguments": "" });
        let start =
            json!({ "index": index, "id": call.id, "type": "function", "function": function });
        stream.event(delta(json!({ "tool_calls": [start] })));
        for half in halves(&call.arguments()) {
            let part = json!({ "index": index, "function": { "arguments": half } });
            stream.event(delta(json!({ "tool_calls": [part] })));
        }
    }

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

fn chunk(choices: Value) -> Value {
    json!({
        "id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": CREATED,
        "model": "scripted", "choices": choices,
    })
}

fn delta(delta: Value) -> Value {
    chunk(json!([{ "index": 0, "delta": delta, "finish_reason": null }]))
}

fn reasoning(stream: &mut Stream, dialect: Dialect, thinking: &str) {
    let fragment = |field: &str, value: &str| json!([{ "type": "reasoning.text", "format": "google-gemini-v1", "index": 0, field: value }]);
    match dialect {
        Dialect::DeepSeek => {
            for word in words(thinking) {
                stream.event(delta(json!({ "content": null, "reasoning_content": word })));
            }
        }
        Dialect::OpenRouter => {
            for word in words(thinking) {
                let details = fragment("text", word);
                stream.event(delta(
                    json!({ "reasoning": word, "reasoning_details": details }),
                ));
            }
            let details = fragment("signature", &sign(thinking));
            stream.event(delta(json!({ "reasoning_details": details })));
        }
    }
}

fn end(stream: &mut Stream, reply: &Reply, usage: Usage) {
    let reason = stop_reason(reply, "tool_calls", "stop");
    stream.event(chunk(
        json!([{ "index": 0, "delta": {}, "finish_reason": reason }]),
    ));

    let mut last = chunk(json!([]));
    last["usage"] = json!({
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
    });
    stream.event(last);
    stream.pieces.push(Piece::Event("data: [DONE]\n\n".into()));
}
