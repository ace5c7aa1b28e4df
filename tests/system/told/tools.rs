//! A run's tools work, or give the true reason.

use crate::{harness::*, runs::bash};

#[tokio::test]
async fn ignored_and_outside_files_a_clamp_and_a_near_miss_are_explained() {
    let (world, app) = World::up().await;
    let prepare = bash(
        "echo build/ > .gitignore; mkdir build; echo needle > build/out.txt; seq 100 > numbers.txt; echo x > ~/note",
    );
    let looking = calls([
        ("Read", json!({ "file_path": "build/out.txt" })),
        ("Grep", json!({ "pattern": "needle", "path": "build" })),
        ("Grep", json!({ "pattern": "needle" })),
        ("Read", json!({ "file_path": "/bin/sh" })),
        ("Grep", json!({ "pattern": "x", "path": "~/note" })),
        ("Grep", json!({ "pattern": "^50$", "context": 90 })),
        (
            "Edit",
            json!({ "file_path": "greet.sh", "old_string": "echo 'Hello, $name!'", "new_string": "true" }),
        ),
    ]);
    world
        .standins
        .script("runner", [prepare, looking, say("Done.")])
        .await;
    app.api.started().await.becomes("under_review").await;

    let expected = [
        "1\tneedle",
        "build/out.txt:1:needle",
        "Files that git ignores are left out",
        "is outside the repository",
        "is outside the repository",
        "`context` is 20 lines here",
        "The nearest text is:\n6\techo \"Hello, $name!\"",
    ];
    let results = world.standins.runner_results().await;
    assert_eq!(results.len(), 1 + expected.len());
    for (result, expected) in results[1..].iter().zip(expected) {
        result["text"].holds(expected);
    }
}
