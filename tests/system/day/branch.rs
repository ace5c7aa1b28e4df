//! A branch that falls behind its base, or comes into conflict with it.

use super::{held, inbox_says, offers, times, told};
use crate::{harness::*, runs::bash};

const THEIRS: &str = "    sh greet.sh Grace    # Hello, Grace!\n";
const REMOVE_MARKERS: &str = "sed -i -E '/^(<{7}|={7}|>{7})/d' README.md";

/// Adds a line to the base's README just where the task has added one. Returns the commit.
async fn push_conflict(world: &World) -> String {
    let readme = world.git(REPO, &["show", "main:README.md"]);
    let changed = readme.replace("Hello, Ada!\n", &format!("Hello, Ada!\n{THEIRS}"));
    world
        .push(
            "main",
            json!({ "README.md": changed, "theirs.txt": "theirs\n" }),
        )
        .await
}

/// Waits until the task knows its branch at a commit that merges these two, and nothing else.
async fn merges(world: &World, task: &Task, head: &str, base: &str) -> String {
    let branch = task.branch().await;
    until("the merge commit", async || {
        world.commit_of(&branch) != head
    })
    .await;
    assert_eq!(world.parents_of(&branch), [head, base]);

    let merge = world.commit_of(&branch);
    task.when("head_commit", merge.as_str()).await;
    task.when("branch_state", "current").await;
    merge
}

/// The forge's own trial merges leave objects with markers too, but not with planloop's labels.
fn assert_no_marker_was_pushed(world: &World) {
    json!(world.git(REPO, &["cat-file", "--batch-all-objects", "--batch"]))
        .lacks("< planloop-task")
        .lacks("> planloop-base");
    json!(world.git(REPO, &["log", "--all", "-m", "--patch"]))
        .lacks("<<<<<<<")
        .lacks("=======")
        .lacks(">>>>>>>");
}

async fn assert_both_sides_are_kept(world: &World, task: &Task) {
    json!(world.file(task, "README.md").await)
        .holds(THEIRS)
        .holds("--shout");
    assert_no_marker_was_pushed(world);
}

#[tokio::test]
async fn a_branch_that_is_behind_says_so_and_is_updated_from_the_task_or_by_a_writers_comment() {
    let (world, app, task) = World::under_review(&[]).await;
    world.make_ready(&task).await;
    assert!(!offers(
        &task.when("branch_state", "current").await,
        "update"
    ));
    let branch = task.branch().await;
    let head = world.commit_of(&branch);
    let base = world.push("main", json!({ "first.txt": "one\n" })).await;
    assert!(offers(&task.when("branch_state", "behind").await, "update"));
    inbox_says(&app.api, "It is behind main.").await;
    assert_eq!(world.commit_of(&branch), head);

    let lost = json!({ "method": "POST", "path": "/git-receive-pack", "status": 502, "times": 1, "after": true });
    world.standins.forge("faults", lost).await;
    assert_eq!(task.act("update").await["branch_action"], "update");
    let head = merges(&world, &task, &head, &base).await;
    task.when("branch_action", Value::Null).await;
    json!(task.diff().await.to_string())
        .holds("greet.sh")
        .lacks("first.txt");

    let base = world.push("main", json!({ "second.txt": "two\n" })).await;
    world.comment("stranger", "/planloop update").await;
    world.standins.polled().await;
    assert_eq!(world.commit_of(&branch), head);
    world.comment("maintainer", "/planloop update").await;
    let head = merges(&world, &task, &head, &base).await;

    // The comment is still there when the base moves again.
    world.push("main", json!({ "third.txt": "three\n" })).await;
    task.when("branch_state", "behind").await;
    app.api.idle().await;
    assert_eq!(world.commit_of(&branch), head);
    assert_eq!(each(&task.runs(1).await, "kind"), json!(["implement"]));
}

#[tokio::test]
async fn a_conflict_that_the_forge_reports_is_resolved_by_itself_in_one_merge_commit() {
    let (world, _app, task) = World::under_review(&[]).await;
    let head = world.commit_of(&task.branch().await);
    let replies = [
        bash(&format!("cat README.md theirs.txt; {REMOVE_MARKERS}")),
        say("Kept both."),
    ];
    world.standins.script("runner", replies).await;
    let base = push_conflict(&world).await;
    let merge = merges(&world, &task, &head, &base).await;

    assert_both_sides_are_kept(&world, &task).await;
    told(&world.standins.last_request("runner").await)
        .holds("Resolve the conflicts")
        .holds("These files have conflicts: `README.md`.")
        .holds("<<<<<<< planloop-task\n    sh greet.sh --shout")
        .holds(&format!("{THEIRS}>>>>>>> planloop-base"));
    assert_eq!(
        world.changes(&task).await,
        ["M README.md", "M greet.sh", "M test.sh"]
    );
    assert_eq!(task.progress().await["conformance"]["unplanned"], json!([]));
    until("the reply", async || {
        world.pull().await["comments"]
            .to_string()
            .contains(&merge[..7])
    })
    .await;
    assert_eq!(
        each(&task.runs(2).await, "kind"),
        json!(["implement", "resolve"])
    );
}

#[tokio::test]
async fn markers_that_the_model_leaves_are_never_pushed_and_a_retry_can_finish_the_merge() {
    let (world, app, task) = World::under_review(&[]).await;
    let standins = &world.standins;
    let branch = task.branch().await;
    let head = world.commit_of(&branch);
    // The forge has no verdict, so nothing starts by itself.
    standins
        .forge("pull", json!({ "number": 2, "mergeable": null }))
        .await;
    let base = push_conflict(&world).await;
    let stuck = task.when("branch_state", "conflict").await;
    assert_eq!(
        json!([stuck["status"], stuck["conflicts"]]),
        json!(["under_review", ["README.md"]])
    );
    inbox_says(&app.api, "It conflicts with main in `README.md`.").await;

    standins
        .script("runner", ["Done.", "It is fine.", "Really."].map(say))
        .await;
    task.act("update").await;
    task.becomes("failed").await["error"]
        .holds("conflict markers")
        .holds("README.md");
    assert_eq!(
        times(&told(&standins.last_request("runner").await), "It is fine."),
        1
    );
    assert_eq!(world.commit_of(&branch), head);
    assert_no_marker_was_pushed(&world);

    task.act("retry").await;
    merges(&world, &task, &head, &base).await;
    assert_both_sides_are_kept(&world, &task).await;
}

#[tokio::test]
async fn a_question_in_the_middle_of_a_merge_keeps_what_was_resolved() {
    let (world, _app, task) = World::under_review(&[]).await;
    let branch = task.branch().await;
    let head = world.commit_of(&branch);
    let replies = [
        bash("sed -i '/^<<<<<<</d; s/# greeter/# Half resolved/' README.md"),
        call(
            "ask_user",
            json!({ "question": "Keep Grace?", "options": ["Yes", "No"] }),
        ),
    ];
    world.standins.script("runner", replies).await;
    push_conflict(&world).await;
    assert_eq!(
        task.becomes("waiting_input").await["question"]["text"],
        "Keep Grace?"
    );
    assert_eq!(world.commit_of(&branch), head);

    let base = world.commit_of("main");
    task.tell("answer", "Yes").await;
    merges(&world, &task, &head, &base).await;
    assert_both_sides_are_kept(&world, &task).await;
    json!(world.file(&task, "README.md").await)
        .holds("# Half resolved")
        .lacks("=======");
    assert_eq!(
        each(&task.runs(3).await, "kind"),
        json!(["implement", "resolve", "resolve"])
    );
}

#[tokio::test]
async fn a_commit_that_is_pushed_in_the_middle_of_a_merge_stays() {
    let (world, _app, task) = World::under_review(&[]).await;
    let standins = &world.standins;
    let branch = task.branch().await;
    let calls_before = standins.requests("runner").await.len();
    standins
        .script("runner", [held(REMOVE_MARKERS), say("Kept both.")])
        .await;
    let base = push_conflict(&world).await;
    standins.request("runner", calls_before + 1).await;

    let pushed = world
        .push(&branch, json!({ "mine.txt": "by a person\n" }))
        .await;
    standins.release().await;
    merges(&world, &task, &pushed, &base).await;
    assert_eq!(world.file(&task, "mine.txt").await, "by a person\n");
    assert_both_sides_are_kept(&world, &task).await;
}

#[tokio::test]
async fn a_push_that_conflicts_with_the_resolution_is_not_overwritten() {
    let (world, _app, task) = World::under_review(&[]).await;
    let standins = &world.standins;
    let branch = task.branch().await;
    let calls_before = standins.requests("runner").await.len();
    standins
        .script("runner", [held(REMOVE_MARKERS), say("Kept both.")])
        .await;
    let base = push_conflict(&world).await;
    standins.request("runner", calls_before + 1).await;

    let readme = world
        .file(&task, "README.md")
        .await
        .replace("WORLD!\n", "WORLD!\n    sh greet.sh Alan\n");
    let pushed = world.push(&branch, json!({ "README.md": readme })).await;
    standins.release().await;
    task.becomes("failed").await["error"].holds("pushed to the branch meanwhile");
    assert_eq!(world.commit_of(&branch), pushed);

    task.act("retry").await;
    merges(&world, &task, &pushed, &base).await;
    json!(world.file(&task, "README.md").await).holds("Alan");
    assert_both_sides_are_kept(&world, &task).await;
}
