//! What a model is told, where a whole scenario would be too large or needs another service.

use serde_json::json;

use crate::{
    environment::{self, Environment, Sandbox},
    feedback::{Comment, LineComment, Review, Thread, Verdict},
    history::{Block, Entry, Native},
};

/// A review with one comment in each of 40 threads.
fn review(first_id: u64, say: impl Fn(u64) -> String) -> Review {
    let comment = |id, body| Comment {
        id,
        author: "ada".into(),
        body,
    };
    let line = |thread| LineComment {
        comment: comment(first_id + thread, say(thread)),
        thread: Thread {
            id: thread,
            path: format!("file{thread}.py"),
            line: Some(1),
            is_removed: false,
        },
        start_line: None,
        is_outdated: false,
        hunk: "+x = 1".into(),
    };
    Review {
        comment: comment(first_id, String::new()),
        verdict: Verdict::Comments,
        lines: (0..40).map(line).collect(),
    }
}

#[test]
fn long_threads_crowd_no_request_out_of_a_review() {
    let reviews = [
        review(0, |_| "A remark. ".repeat(400)),
        review(100, |thread| format!("Yes, do {thread}.")),
    ];
    let told = reviews[1].feedback(&reviews).unwrap().text;
    for thread in 0..40 {
        assert!(told.contains(&format!("At file{thread}.py:1")), "{thread}");
        assert!(
            told.contains(&format!("The reply:\nYes, do {thread}.")),
            "{thread}"
        );
    }
}

#[test]
fn the_image_is_the_repositorys_own_or_else_the_default() {
    let sandbox = Sandbox {
        image: Some("debian:12".into()),
        network: "none.".into(),
        tools: None,
    };
    let own = Environment {
        image: Some("node:22".into()),
        ..Environment::default()
    };
    assert!(environment::describe(Some(&sandbox), &own).contains("Image: node:22\n"));
    assert!(
        environment::describe(Some(&sandbox), &Environment::default())
            .contains("Image: debian:12\n")
    );
}

#[test]
fn a_new_history_leaves_behind_only_the_reasoning_details_that_claude_signed() {
    for (format, is_kept) in [("anthropic-claude-v1", false), ("google-gemini-v1", true)] {
        let details = Block::Native {
            kind: Native::ReasoningDetails,
            value: json!([{ "format": format }]),
        };
        let mut entry = Entry::Assistant {
            blocks: vec![details],
        };
        entry.forget_thinking();
        assert_eq!(
            entry.native(Native::ReasoningDetails).is_some(),
            is_kept,
            "{format}"
        );
    }
}
