//! A provider's stream gives an error, or a reply that can be stored, counted and sent back.

use std::{collections::HashSet, convert::Infallible, time::Duration};

use bytes::Bytes;
use planloop_agent::{
    model::{Progress, Reply},
    read_reply,
};
use planloop_domain::{agents::Api, history::Entry, usage::Usage};

pub fn check(input: &[u8]) {
    for api in [Api::Anthropic, Api::OpenAi, Api::Responses] {
        let (reply, shown) = read(api, input, usize::MAX);
        assert!(!shown.contains('\0'));

        let Some(reply) = reply else { continue };
        let (in_pieces, shown_in_pieces) = read(api, input, 7);
        assert_eq!(shown, shown_in_pieces);
        assert_eq!(in_pieces.map(|reply| reply.usage), Some(reply.usage));

        check_usage(reply.usage);
        check_entry(&Entry::Assistant {
            blocks: reply.blocks,
        });
    }
}

/// The reply, and the text that a user saw on the way.
fn read(api: Api, input: &[u8], piece_bytes: usize) -> (Option<Reply>, String) {
    let pieces = input
        .chunks(piece_bytes)
        .map(|piece| Ok::<_, Infallible>(Bytes::copy_from_slice(piece)));
    let mut shown = String::new();
    let mut watch = |progress: Progress| match progress {
        Progress::Text(text) => shown.push_str(text),
        Progress::Used(usage) => check_usage(usage),
        _ => {}
    };
    let reading = read_reply(
        futures::stream::iter(pieces),
        api,
        Duration::from_secs(60),
        &mut watch,
    );
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build();
    let reply = runtime.expect("a runtime").block_on(reading);
    (reply.ok(), shown)
}

/// No count may give a budget back, and the calls of a run must add up.
fn check_usage(usage: Usage) {
    let counts = [
        usage.input_tokens,
        usage.output_tokens,
        usage.cache_read_tokens,
        usage.cache_write_tokens,
    ];
    assert!(
        counts.iter().all(|count| (0..1 << 40).contains(count)),
        "{usage:?}"
    );
}

fn check_entry(entry: &Entry) {
    let mut ids = HashSet::new();
    assert!(
        entry
            .calls()
            .all(|call| call.input.is_object() && ids.insert(&call.id))
    );

    // A runner's checkpoint holds it at this depth.
    let stored = serde_json::json!({ "work": { "history": [entry] } }).to_string();
    serde_json::from_str::<serde_json::Value>(&stored).expect("a history that can be read back");
}
