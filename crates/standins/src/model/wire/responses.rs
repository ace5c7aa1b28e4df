//! The events of OpenAI's Responses API.

use serde_json::{Value, json};

use super::{CREATED, Stream, Usage, halves, words};
use crate::model::{Call, Fault, Reply, outside::Form, reasoning, request::Request};

pub(super) fn write(stream: &mut Stream, _: &Request, reply: &Reply, usage: Usage) {
    let mut writer = Writer {
        stream,
        events: Events::default(),
    };
    for kind in ["created", "in_progress"] {
        writer.send(kind, json!({ "response": writer.response("in_progress") }));
    }

    if let Some(thinking) = &reply.thinking {
        writer.reasoning(thinking);
    }
    writer.text(reply);
    if reply.stop.as_deref() == Some("refusal") {
        writer.refusal(
            reply
                .explanation
                .as_deref()
                .unwrap_or("I cannot help with that."),
        );
    }
    reply.calls.iter().for_each(|call| writer.call(call));

    match reply.fault {
        Some(Fault::ErrorEvent) => {
            let event = writer.events.next("error", error(reply));
            writer.stream.event(with(event, json!({ "type": "error" })));
            writer.fail(reply);
        }
        Some(Fault::Stall) => writer.stream.stall(),
        Some(Fault::Cut) => {}
        None => writer.end(reply, usage),
    }
}

fn error(reply: &Reply) -> Value {
    let message = reply.error.as_deref().unwrap_or("Overloaded");
    json!({ "code": "server_error", "message": message, "param": null })
}

fn with(mut object: Value, fields: Value) -> Value {
    if let (Some(object), Value::Object(fields)) = (object.as_object_mut(), fields) {
        object.extend(fields);
    }
    object
}

/// Numbers the events, and knows the item that they are about.
#[derive(Default)]
struct Events {
    count: usize,
    /// The finished items.
    output: Vec<Value>,
    /// The item being written.
    item: Value,
}

impl Events {
    fn next(&mut self, kind: &str, fields: Value) -> Value {
        let event = json!({ "type": format!("response.{kind}"), "sequence_number": self.count });
        self.count += 1;
        with(event, fields)
    }

    fn within_item(&mut self, kind: &str, fields: Value) -> Value {
        let place = json!({ "item_id": self.item["id"], "output_index": self.output.len() });
        self.next(kind, with(place, fields))
    }
}

struct Writer<'a> {
    stream: &'a mut Stream,
    events: Events,
}

impl Writer<'_> {
    fn send(&mut self, kind: &str, fields: Value) {
        self.stream.event(self.events.next(kind, fields));
    }

    fn send_within_item(&mut self, kind: &str, fields: Value) {
        self.stream.event(self.events.within_item(kind, fields));
    }

    fn open_item(&mut self, id_prefix: &str, item: Value) {
        let id = format!("{id_prefix}_{}", uuid::Uuid::new_v4().simple());
        let item = with(json!({ "id": id }), item);
        let index = self.events.output.len();
        self.send(
            "output_item.added",
            json!({ "output_index": index, "item": item }),
        );
        self.events.item = item;
    }

    fn close_item(&mut self, changes: Value) {
        let item = with(self.events.item.take(), changes);
        let index = self.events.output.len();
        self.send(
            "output_item.done",
            json!({ "output_index": index, "item": item }),
        );
        self.events.output.push(item);
    }

    fn reasoning(&mut self, thinking: &str) {
        let part = |text| json!({ "type": "summary_text", "text": text });
        let first = |fields| with(json!({ "summary_index": 0 }), fields);
        self.open_item("rs", json!({ "type": "reasoning", "summary": [] }));
        self.send_within_item(
            "reasoning_summary_part.added",
            first(json!({ "part": part("") })),
        );
        for word in words(thinking) {
            self.send_within_item(
                "reasoning_summary_text.delta",
                first(json!({ "delta": word })),
            );
        }
        self.send_within_item(
            "reasoning_summary_text.done",
            first(json!({ "text": thinking })),
        );
        self.send_within_item(
            "reasoning_summary_part.done",
            first(json!({ "part": part(thinking) })),
        );

        let summary = json!([part(thinking)]);
        let sealed = reasoning::seal(&self.events.item["id"], &summary);
        self.close_item(json!({ "summary": summary, "encrypted_content": sealed }));
    }

    fn open_message(&mut self, phase: &str, part: Value) {
        let message = json!({
            "type": "message", "role": "assistant", "phase": phase,
            "status": "in_progress", "content": [],
        });
        self.open_item("msg", message);
        self.send_within_item(
            "content_part.added",
            json!({ "content_index": 0, "part": part }),
        );
    }

    fn close_message(&mut self, part: Value) {
        self.send_within_item(
            "content_part.done",
            json!({ "content_index": 0, "part": part }),
        );
        self.close_item(json!({ "status": "completed", "content": [part] }));
    }

    fn text(&mut self, reply: &Reply) {
        let part = |text| json!({ "type": "output_text", "text": text, "annotations": [] });
        let fields =
            |name: &str, text: &str| json!({ "content_index": 0, "logprobs": [], name: text });
        let has_text = !reply.text.is_empty();
        if has_text {
            let phase = if reply.calls.is_empty() {
                "final_answer"
            } else {
                "commentary"
            };
            self.open_message(phase, part(""));
        }
        self.stream.text(reply, |word| {
            self.events
                .within_item("output_text.delta", fields("delta", word))
        });
        if has_text {
            self.send_within_item("output_text.done", fields("text", &reply.text));
            self.close_message(part(&reply.text));
        }
    }

    fn refusal(&mut self, refusal: &str) {
        let part = |text| json!({ "type": "refusal", "refusal": text });
        self.open_message("final_answer", part(""));
        self.send_within_item(
            "refusal.delta",
            json!({ "content_index": 0, "delta": refusal }),
        );
        self.send_within_item(
            "refusal.done",
            json!({ "content_index": 0, "refusal": refusal }),
        );
        self.close_message(part(refusal));
    }

    fn call(&mut self, call: &Call) {
        let arguments = call.arguments();
        let (kind, field, events) = match call.form {
            Form::Custom => ("custom_tool_call", "input", "custom_tool_call_input"),
            Form::Function | Form::InNamespace(_) => {
                ("function_call", "arguments", "function_call_arguments")
            }
        };
        let mut item = json!({ "type": kind, "call_id": call.id, "name": call.name, field: "" });
        let mut finished = json!({ field: arguments });
        if !matches!(call.form, Form::Custom) {
            item["status"] = json!("in_progress");
            finished["status"] = json!("completed");
        }
        if let Form::InNamespace(namespace) = &call.form {
            item["namespace"] = json!(namespace);
        }

        self.open_item("fc", item);
        for half in halves(&arguments) {
            self.send_within_item(&format!("{events}.delta"), json!({ "delta": half }));
        }
        self.send_within_item(&format!("{events}.done"), json!({ field: arguments }));
        self.close_item(finished);
    }

    fn response(&self, status: &str) -> Value {
        json!({
            "id": "resp_scripted", "object": "response", "created_at": CREATED, "model": "scripted",
            "status": status, "error": null, "incomplete_details": null, "usage": null,
            "output": self.events.output,
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        })
    }

    fn fail(&mut self, reply: &Reply) {
        let response = with(self.response("failed"), json!({ "error": error(reply) }));
        self.send("failed", json!({ "response": response }));
    }

    /// This API has no stop reasons, so those of the other two stand for its ways to end.
    fn end(&mut self, reply: &Reply, usage: Usage) {
        let cut_short_by = match reply.stop.as_deref() {
            Some("failed") => return self.fail(reply),
            None | Some("end_turn" | "stop" | "tool_use" | "tool_calls" | "refusal") => None,
            Some("max_tokens" | "length") => Some("max_output_tokens"),
            reason => reason,
        };
        let status = cut_short_by.map_or("completed", |_| "incomplete");

        let mut response = self.response(status);
        response["incomplete_details"] =
            json!(cut_short_by.map(|reason| json!({ "reason": reason })));
        response["usage"] = json!({
            "input_tokens": usage.input,
            "input_tokens_details": { "cached_tokens": 0, "cache_write_tokens": 0 },
            "output_tokens": usage.output,
            "output_tokens_details": { "reasoning_tokens": 0 },
            "total_tokens": usage.input + usage.output,
        });
        self.send(status, json!({ "response": response }));
    }
}
