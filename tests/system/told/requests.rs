//! Whole requests, to be read as the model would. `INSTA_UPDATE=always` renews them.

use std::fmt::Write;

use crate::harness::*;

fn assert_reads_as_before(name: &str, request: &Value) {
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path("../snapshots");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let varying = [
        (r"127\.0\.0\.1:\d+", "[forge]"),
        (r"\b[0-9a-f]{40}\b", "[commit]"),
        (r"(planloop/[a-z-]+)-[0-9a-f]+\b", "$1-[id]"),
        (r"(?m)^(Installed|Not installed): .*", "$1: [programs]"),
    ];
    for (pattern, replacement) in varying {
        settings.add_filter(pattern, replacement);
    }
    settings.bind(|| insta::assert_snapshot!(name, as_text(request)));
}

fn as_text(request: &Value) -> String {
    let mut text = format!("=== system\n{}\n", request["system"].text());
    for tool in request["body"]["tools"].list() {
        let name = tool["name"].text();
        writeln!(
            text,
            "=== tool {name}\n{}\n{}",
            tool["description"].text(),
            tool["input_schema"]
        )
        .unwrap();
    }
    for message in request["messages"].list() {
        writeln!(
            text,
            "=== {}\n{}",
            message["role"].text(),
            message["text"].text()
        )
        .unwrap();
        for call in message["calls"].list() {
            writeln!(text, "--- call {} {}", call["name"].text(), call["input"]).unwrap();
        }
        for result in message["results"].list() {
            writeln!(text, "--- result\n{}", result["text"].text()).unwrap();
        }
    }
    text
}

#[tokio::test]
async fn a_planning_request() {
    let (world, app) = World::up().await;
    app.api.planned().await;
    assert_reads_as_before("planning", &world.standins.last_request("chat").await);
}

#[tokio::test]
async fn a_follow_up_request() {
    let (world, _app, task) = World::under_review(&[]).await;
    task.tell("follow-up", "Say in the notes that the option comes first.")
        .await;
    task.runs(2).await;
    let comment = json!({
        "path": "greet.sh", "line": 5, "body": "Do what was said above here too.",
        "diff_hunk": "@@ -4,2 +4,2 @@\n \n-name=${1:-world}\n+shout=false",
    });
    let review = json!({ "number": 2, "author": "maintainer", "state": "CHANGES_REQUESTED", "body": "Nearly.", "comments": [comment] });
    world.standins.forge("reviews", review).await;

    assert_reads_as_before("follow_up", &world.standins.request("runner", 6).await);
    task.runs(3).await;
}
