use std::convert::Infallible;

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

fn anthropic_stream() -> String {
    let events = [
        json!({ "type": "message_start", "message": { "usage": { "input_tokens": 3, "cache_read_input_tokens": 40, "output_tokens": 1 } } }),
        json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "thinking", "thinking": "" } }),
        json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "signature_delta", "signature": "sig" } }),
        json!({ "type": "content_block_start", "index": 1, "content_block": { "type": "text", "text": "" } }),
        json!({ "type": "an_event_of_the_future", "delta": [1], "message": "new" }),
        json!({ "type": "content_block_delta", "index": 1, "delta": { "type": "text_delta", "text": "Grüße 🦀" } }),
        json!({ "type": "content_block_start", "index": 2, "content_block": { "type": "tool_use", "id": "a", "name": "Read" } }),
        json!({ "type": "content_block_delta", "index": 2, "delta": { "type": "input_json_delta", "partial_json": "{\"path\":" } }),
        json!({ "type": "content_block_delta", "index": 2, "delta": { "type": "input_json_delta", "partial_json": "\"é\"}" } }),
        json!({ "type": "content_block_start", "index": 3, "content_block": { "type": "tool_use", "id": "b", "name": "Glob", "input": {} } }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "output_tokens": 7, "input_tokens": null } }),
        json!({ "type": "message_stop" }),
    ];
    events
        .iter()
        .map(|event| {
            format!(
                "event: {}\r\ndata: {event}\r\n\r\n",
                event["type"].as_str().unwrap()
            )
        })
        .collect()
}

fn chunks(deltas: &[Value]) -> String {
    let usage = json!({ "choices": [], "usage": { "prompt_tokens": 43, "completion_tokens": 7, "prompt_tokens_details": { "cached_tokens": 40 } } });
    let events = deltas
        .iter()
        .map(|delta| json!({ "choices": [{ "delta": delta }] }))
        .chain([usage]);
    events
        .map(|event| format!(": a comment\n\ndata: {event}\n\n"))
        .chain(["data: [DONE]\n\n".into()])
        .collect()
}

fn openai_stream() -> String {
    chunks(&[
        json!({ "role": "assistant", "content": null }),
        json!({ "content": "Grüße 🦀" }),
        json!({ "tool_calls": [{ "index": 0, "id": "a", "function": { "name": "Read", "arguments": "{\"path\":" } }] }),
        json!({ "tool_calls": [{ "index": 1, "id": "b", "function": { "name": "Glob" } }] }),
        json!({ "tool_calls": [{ "index": 0, "function": { "arguments": "\"é\"}" } }] }),
    ])
}

/// The reply and the text shown, when the bytes arrive cut at `cuts`.
fn read_in_pieces(
    api: Api,
    bytes: &[u8],
    mut cuts: Vec<usize>,
) -> Result<(Reply, String), ModelError> {
    cuts.extend([0, bytes.len()]);
    cuts.sort();
    let pieces = cuts
        .windows(2)
        .map(|cut| Ok::<_, Infallible>(Bytes::copy_from_slice(&bytes[cut[0]..cut[1]])));
    let mut shown = String::new();
    let mut show = |progress: Progress| {
        if let Progress::Text(text) = progress {
            shown.push_str(text);
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap();
    let reply = runtime.block_on(read_reply(
        futures::stream::iter(pieces),
        api,
        Duration::from_secs(60),
        &mut show,
    ))?;
    Ok((reply, shown))
}

fn call(id: &str, name: &str, input: Value) -> Block {
    Block::Call(ToolCall {
        id: id.into(),
        name: name.into(),
        input,
        fault: None,
        extra: None,
    })
}

fn apis() -> [(Api, String); 2] {
    [
        (Api::Anthropic, anthropic_stream()),
        (Api::OpenAi, openai_stream()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1_000, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_split_of_the_bytes_gives_the_same_reply(cuts in prop::collection::vec(any::<prop::sample::Index>(), 0..200)) {
        for ((api, stream), thinks) in apis().into_iter().zip([true, false]) {
            let thinking = thinks.then(|| Block::Thinking { text: String::new(), signature: "sig".into() });
            let said = [Block::Text { text: "Grüße 🦀".into() }, call("a", "Read", json!({ "path": "é" })), call("b", "Glob", json!({}))];
            let usage = Usage { input_tokens: 3, cache_read_tokens: 40, output_tokens: 7, ..Usage::default() };
            let expected = Reply { blocks: thinking.into_iter().chain(said).collect(), stop: Stop::Finished, usage };
            let cuts = cuts.iter().map(|cut| cut.index(stream.len())).collect();
            prop_assert_eq!(read_in_pieces(api, stream.as_bytes(), cuts), Ok((expected, "Grüße 🦀".into())));
        }
    }

    #[test]
    fn a_stream_that_ends_early_is_never_taken_for_a_reply(end in any::<prop::sample::Index>()) {
        for (api, stream) in apis() {
            let read = read_in_pieces(api, &stream.as_bytes()[..end.index(stream.len() - 2)], Vec::new());
            prop_assert!(matches!(read, Err(ModelError::Transient { .. })), "{:?}", read);
        }
    }

    #[test]
    fn damaged_bytes_give_an_error_or_a_reply_that_can_be_sent_back(damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        for (api, stream) in apis() {
            let mut bytes = stream.clone().into_bytes();
            damage.iter().for_each(|(at, byte)| bytes[at.index(stream.len())] = *byte);
            for block in read_in_pieces(api, &bytes, Vec::new()).into_iter().flat_map(|(reply, _)| reply.blocks) {
                match block {
                    Block::Call(call) => prop_assert!(call.input.is_object() && is_plain(&call.id) && is_plain(&call.name)),
                    Block::Text { text } => prop_assert!(!text.trim().is_empty() && !text.contains('\0')),
                    Block::Thinking { .. } | Block::RedactedThinking { .. } | Block::Native { .. } => {}
                }
            }
        }
    }
}

#[test]
fn calls_without_an_index_or_with_whole_arguments_or_a_repeated_id_stay_apart() {
    let signature = json!({ "google": { "thought_signature": "sig" } });
    let stream = chunks(&[
        json!({ "tool_calls": [{ "id": "a", "function": { "name": "Read", "arguments": { "n": 1 } }, "extra_content": signature }] }),
        json!({ "tool_calls": [{ "function": { "name": "Read", "arguments": "{\"n\":2}" } }] }),
        json!({ "tool_calls": [{ "index": 1, "id": "a", "function": { "name": "Read", "arguments": "{\"n\":3}" } }] }),
    ]);
    let entry = planloop_domain::history::Entry::Assistant {
        blocks: read_in_pieces(Api::OpenAi, stream.as_bytes(), Vec::new())
            .unwrap()
            .0
            .blocks,
    };
    assert_eq!(
        entry
            .calls()
            .map(|call| call.input["n"].clone())
            .collect::<Vec<_>>(),
        [1, 2, 3]
    );
    assert_eq!(
        entry
            .calls()
            .map(|call| &call.id)
            .collect::<HashSet<_>>()
            .len(),
        3
    );
    assert_eq!(entry.calls().next().unwrap().extra, Some(signature));
}

#[test]
fn an_error_without_a_type_is_still_an_error() {
    let stream =
        b"event: error\ndata: {\"code\":400,\"message\":\"the request exceeds the available context size\"}\n\n";
    assert_eq!(
        read_in_pieces(Api::Anthropic, stream, Vec::new()),
        Err(ModelError::ContextTooLong)
    );
}
