//! A task's diff and checks, as they are.

use crate::{harness::*, planning::plan_verified_by, runs::bash};

const WORK: &str = r#"
    seq 1 300000 > a.lock
    echo new > new.txt
    printf 'diff --git a/x b/x\n-- one\n' > 'two words "quoted" 日本.txt'
    printf '\0\1' > 'a picture.bin'
    touch empty
    chmod +x 'to run.sh'
    mv old.txt moved.txt
    rm gone.txt
    ln -sf new.txt link
"#;

/// Each file as `[path, change, added, removed]`, and then whatever else is true of it.
fn summary(files: &Value) -> Value {
    let one = |file: &Value| {
        let counts = ["path", "change", "added", "removed"].map(|field| file[field].clone());
        let flags = ["binary", "left_out"]
            .into_iter()
            .filter(|flag| file[flag] == true);
        let modes = (!file["old_mode"].is_null() && !file["new_mode"].is_null())
            .then(|| json!([file["old_mode"], file["new_mode"]]));
        counts
            .into_iter()
            .chain(flags.map(Value::from))
            .chain(modes)
            .collect::<Value>()
    };
    files.list().iter().map(one).collect()
}

#[tokio::test]
async fn every_file_is_listed_beside_a_huge_one_and_every_check_by_name() {
    let (world, app) = World::up().await;
    world.push_from_shell(
        "echo true > 'to run.sh'; seq 1 20 > old.txt; seq 50 52 > gone.txt; seq 7 8 > link",
    );
    let ask = call("ask_user", json!({ "question": "Like this?" }));
    world
        .standins
        .script("runner", [bash(WORK), ask, say("Done.")])
        .await;
    let chat = app
        .api
        .proposed(&world.standins, plan_verified_by(&[]))
        .await;
    let task = chat.start().await;
    task.becomes("waiting_input").await;

    let kept = summary(&task.diff().await["files"]);
    assert!(
        kept.list()
            .contains(&json!(["a.lock", "added", 300_000, 0, "left_out"])),
        "{kept}"
    );
    assert!(
        kept.list()
            .contains(&json!(["a picture.bin", "added", 0, 0, "binary"])),
        "{kept}"
    );

    task.tell("answer", "Yes").await;
    task.becomes("under_review").await;
    let diff = task.diff().await;
    assert_eq!(
        summary(&diff["files"]),
        json!([
            ["a picture.bin", "added", 0, 0, "binary"],
            ["a.lock", "added", 300_000, 0, "left_out"],
            ["empty", "added", 0, 0],
            ["gone.txt", "removed", 0, 3],
            ["link", "modified", 1, 2, ["100644", "120000"]],
            ["moved.txt", "renamed", 0, 0],
            ["new.txt", "added", 1, 0],
            ["to run.sh", "modified", 0, 0, ["100644", "100755"]],
            ["two words \"quoted\" 日本.txt", "added", 2, 0],
        ])
    );
    assert_eq!(diff["cut"], true);
    diff["diff"].holds("+new").holds("+-- one").lacks("a.lock");

    let branch = task.branch().await;
    let checks = [
        json!({ "name": "deploy", "conclusion": "action_required", "url": "https://ci.example/1" }),
        json!({ "name": "lint", "conclusion": "success", "status": true, "url": "/runs/2" }),
        json!({ "name": "odd", "conclusion": "success", "status": true, "url": "javascript:alert(1)" }),
    ];
    for mut check in checks {
        check["branch"] = json!(branch);
        world.standins.forge("checks", check).await;
    }
    let named = eventually("the checks", async || {
        Some(task.progress().await["checks"].clone()).filter(|checks| checks.list().len() == 3)
    })
    .await;
    assert_eq!(
        named,
        json!([
            { "name": "deploy", "result": "undecided", "url": "https://ci.example/1" },
            { "name": "lint", "result": "passed", "url": format!("{}/runs/2", world.standins.url) },
            { "name": "odd", "result": "passed", "url": null },
        ])
    );
}

#[tokio::test]
async fn text_that_a_broken_stream_left_is_withdrawn_before_the_next_attempt_says_anything() {
    let (world, app) = World::up().await;
    let cut = json!({ "text": "Half a reply", "fault": "cut", "hold": true });
    let wordless = call("list_tasks", json!({}));
    world.standins.script("chat", [cut, wordless]).await;
    let chat = app.api.chat().await;
    let mut socket = chat.socket(0).await;
    chat.send("Hello").await;
    let dead = socket.through("delta").await.pop().unwrap();
    dead["text"].holds("Half");
    world.standins.release().await;

    let frames = socket.through("tool_call").await;
    let last = frames
        .iter()
        .rfind(|frame| frame["type"] == "delta")
        .unwrap();
    assert_eq!(json!([last["offset"], last["text"]]), json!([0, ""]));
    assert_ne!(last["stream"], dead["stream"]);
}
