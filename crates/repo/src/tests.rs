use std::sync::Arc;

use planloop_domain::history::ToolCall;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::{
    content::{Content, Encoding},
    source::{Reader, Source},
    tools,
};

/// One file, named `a/é.txt`.
struct OneFile([String; 1], String);

impl Source for OneFile {
    fn paths(&self) -> &[String] {
        &self.0
    }

    fn reader(&self) -> Reader<'_> {
        Box::new(|_| Ok(Arc::new(Content::Text(self.1.clone(), Encoding::Utf8))))
    }
}

fn run(content: &str, name: &str, input: Value) -> Result<String, String> {
    let call = ToolCall {
        id: "id".into(),
        name: name.into(),
        input,
        fault: None,
        extra: None,
    };
    tools::run(
        &OneFile(["a/é.txt".into()], content.into()),
        &call,
        &Default::default(),
    )
    .map_err(|refusal| refusal.message)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1_000, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Default::default() })]

    #[test]
    fn whatever_decodes_as_text_encodes_to_the_same_bytes(
        mark in prop::sample::select(vec![&b""[..], b"\xEF\xBB\xBF", b"\xFF\xFE", b"\xFE\xFF"]),
        rest in prop_oneof![prop::collection::vec(any::<u8>(), 0..24), "\\PC{0,12}".prop_map(String::into_bytes)],
    ) {
        let bytes = [mark, &rest].concat();
        if let Content::Text(text, encoding) = Content::decode(bytes.clone()) {
            prop_assert_eq!(encoding.encode(&text), Ok(bytes));
        }
    }

    #[test]
    fn grep_finds_the_lines_that_matching_each_one_finds(
        content in "(a|b|é| |\n|\r\n){0,40}",
        pattern in "\\^?(a|b|é|\\\\s|\\[\\^a\\]|\\.|b\\+|a\\*){1,3}\\$?",
        context in 0..3usize,
    ) {
        let regex = regex::Regex::new(&pattern).unwrap();
        let matching = content.lines().zip(1..).filter(|(line, _)| regex.is_match(line));
        let expected: Vec<_> = matching.map(|(line, number)| format!("a/é.txt:{number}:{line}")).collect();
        let found = run(&content, "Grep", json!({ "pattern": pattern, "context": context })).unwrap();
        prop_assert_eq!(found.lines().filter(|line| line.starts_with("a/é.txt:")).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn any_arguments_get_an_answer_or_a_reason(
        name in prop::sample::select(vec!["Read", "Glob", "Grep"]),
        text in "(a|/|é|\\.txt|\\.\\.|\\*|\\{|\\}|\\[|\\]|\\\\|,|!|\\(){0,7}",
        path in prop::option::of("(a|/|é\\.txt|\\.){0,4}"),
        number in prop_oneof![0..4u64, any::<u64>()],
    ) {
        let input = json!({ "file_path": path, "pattern": text, "path": path, "glob": text, "offset": number, "limit": number, "context": number });
        let (Ok(said) | Err(said)) = run("one\ntwo", name, input);
        prop_assert!(!said.is_empty());
    }
}

#[test]
fn a_search_that_was_stopped_does_not_go_on_to_its_match() {
    let file = OneFile(["a/é.txt".into()], format!("{}needle", "x".repeat(100_000)));
    let call = ToolCall {
        id: "id".into(),
        name: "Grep".into(),
        input: json!({ "pattern": "needle" }),
        fault: None,
        extra: None,
    };
    let stop = tokio_util::sync::CancellationToken::new();
    assert!(tools::run(&file, &call, &stop).unwrap().contains("needle"));

    stop.cancel();
    assert!(
        tools::run(&file, &call, &stop)
            .unwrap_err()
            .message
            .contains("Narrow it")
    );
}
