//! The task's branch and descriptions, which people change too.

use std::os::unix::fs::PermissionsExt;

use crate::{harness::*, runs::bash};

/// The files that the diff and the report hold, which must agree.
async fn changed_files(task: &Task) -> Vec<String> {
    let diff = task.api.get(&format!("{}/diff", task.path)).await;
    let in_diff: Vec<_> = diff["diff"]
        .text()
        .lines()
        .filter_map(|line| line.strip_prefix("+++ b/"))
        .collect();
    let planned = ["README.md", "greet.sh", "test.sh"];
    let unplanned: Vec<_> = in_diff
        .iter()
        .filter(|path| !planned.contains(path))
        .collect();
    assert_eq!(
        task.progress().await["conformance"]["unplanned"],
        json!(unplanned)
    );
    in_diff.into_iter().map(Into::into).collect()
}

fn write_script(path: &std::path::Path, script: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

#[tokio::test]
async fn what_the_base_brings_into_the_branch_is_not_the_tasks() {
    let (world, _app, task) = World::under_review(&[]).await;
    let branch = task.branch().await;
    let base = world
        .push(
            "main",
            json!({ "theirs.txt": "x\n", ".github/workflows/ci.yml": "on: push\n" }),
        )
        .await;
    let merge = world.merge_base_into(&branch);
    world.push("main", json!({ "later.txt": "x\n" })).await;
    assert_eq!(task.when("head_commit", merge).await["base_commit"], base);
    assert_eq!(
        changed_files(&task).await,
        ["README.md", "greet.sh", "test.sh"]
    );

    task.tell("follow-up", "Take a note").await;
    let commit = task.runs(2).await[1]["commit"].clone();
    assert_eq!(
        changed_files(&task).await,
        ["NOTES.md", "README.md", "greet.sh", "test.sh"]
    );
    until("the new report", async || {
        world.pull().await["body"].text().contains(commit.text())
    })
    .await;
    world.pull().await["body"].holds("**Changed outside the plan:** `NOTES.md`\n");
}

#[tokio::test]
async fn a_base_that_is_merged_in_during_a_run_is_not_the_tasks_either() {
    let (world, _app, task) = World::under_review(&[]).await;
    world
        .standins
        .script(
            "runner",
            [
                bash("echo ours > ours.txt"),
                json!({ "text": "All done.", "hold": true }),
            ],
        )
        .await;
    task.tell("follow-up", "Add a file").await;
    world.standins.request("runner", 5).await;
    let base = world
        .push("main", json!({ ".github/workflows/ci.yml": "on: push\n" }))
        .await;
    world.merge_base_into(&task.branch().await);
    world.standins.release().await;

    assert_eq!(task.becomes("under_review").await["base_commit"], base);
    assert_eq!(
        changed_files(&task).await,
        ["README.md", "greet.sh", "ours.txt", "test.sh"]
    );
}

#[tokio::test]
async fn the_guard_on_ci_files_lets_a_run_put_one_back_as_the_base_has_it() {
    let (world, _app, task) = World::under_review(&[]).await;
    let pushed = world
        .push(
            &task.branch().await,
            json!({ ".github/workflows/ci.yml": "on: push\n" }),
        )
        .await;
    task.when("head_commit", pushed).await;
    world
        .standins
        .script("runner", [bash("rm -r .github"), say("Removed.")])
        .await;
    task.tell("follow-up", "Remove that workflow").await;
    assert_eq!(task.runs(2).await[1]["outcome"], "delivered");
    assert_eq!(
        changed_files(&task).await,
        ["README.md", "greet.sh", "test.sh"]
    );
}

#[tokio::test]
async fn the_diff_follows_a_persons_push_and_their_rebase() {
    let (world, _app, task) = World::under_review(&[]).await;
    let branch = task.branch().await;
    let pushed = world
        .push(&branch, json!({ "mine.txt": "by hand\n" }))
        .await;
    task.when("head_commit", pushed).await;
    assert_eq!(
        changed_files(&task).await,
        ["README.md", "greet.sh", "mine.txt", "test.sh"]
    );

    let base = world.push("main", json!({ "theirs.txt": "x\n" })).await;
    let rebased = world
        .push("rebased", json!({ "only.txt": "squashed\n" }))
        .await;
    world.git(
        REPO,
        &["update-ref", &format!("refs/heads/{branch}"), &rebased],
    );
    assert_eq!(task.when("head_commit", rebased).await["base_commit"], base);
    assert_eq!(changed_files(&task).await, ["only.txt"]);
}

#[tokio::test]
async fn a_passing_failure_of_git_is_retried_and_not_taken_for_a_conflict() {
    let mut world = World::new().await;
    let git = std::process::Command::new("sh")
        .args(["-c", "command -v git"])
        .output()
        .unwrap()
        .stdout;
    let failures = world.path("failures");
    // Each file in the folder is one failure of a worker's `git apply`.
    let shim = format!(
        "case \"$*\" in *' apply --cached'*) for next in {0}/*; do [ -f \"$next\" ] && mv \"$next\" {0}.now && . {0}.now; done;; esac\n\
         exec {1} \"$@\"",
        failures.display(),
        String::from_utf8(git).unwrap().trim()
    );
    write_script(&world.path("bin/git"), &shim);
    let ways = [
        "echo \"fatal: Unable to create 'index.lock': File exists.\" >&2; exit 128",
        "echo 'error: unable to write: No space left on device; patch does not apply' >&2; exit 1",
        "kill -9 $$",
    ];
    ways.iter()
        .zip(1..)
        .for_each(|(way, number)| write_script(&failures.join(format!("{number}")), way));
    world.set(
        "PATH",
        &format!(
            "{}:{}",
            world.path("bin").display(),
            std::env::var("PATH").unwrap()
        ),
    );

    let app = world.start("up").await;
    let task = app.api.started().await;
    task.becomes("under_review").await;
    assert_eq!(each(&task.runs(1).await, "outcome"), json!(["delivered"]));
    assert_eq!(
        world
            .sql("SELECT jsonb_array_length(errors) FROM jobs WHERE kind = 'deliver_run'")
            .await,
        [3]
    );
}

#[tokio::test]
async fn a_branch_named_planloop_makes_the_task_take_another_name() {
    let (world, app) = World::up().await;
    world.push("planloop", json!({ "other.txt": "x\n" })).await;
    let task = app.api.started().await;
    let branch = task.becomes("under_review").await["branch"].clone();
    assert!(branch.text().starts_with("planloop-add-"), "{branch}");
    assert_eq!(world.pull().await["pull"]["head"], branch);
}

#[tokio::test]
async fn a_refusal_that_is_not_about_the_token_does_not_blame_it() {
    let (world, app) = World::up().await;
    world.expect_trouble_with("deliver_run");
    let hook = world.path(&format!("stand-ins/{REPO}.git/hooks/pre-receive"));
    write_script(&hook, "echo 'Commits must be signed'; exit 1");
    let task = app.api.started().await;
    let error = task.becomes("failed").await["error"].clone();
    assert!(
        !error
            .holds("Commits must be signed")
            .text()
            .contains("token"),
        "{error}"
    );

    std::fs::remove_file(hook).unwrap();
    let archived = "Repository was archived so is read-only.";
    let fault = json!({ "method": "POST", "path": "/pulls", "status": 403, "times": 1, "message": archived });
    world.standins.forge("faults", fault).await;
    task.act("retry").await;
    let error = task.becomes("failed").await["error"].clone();
    assert!(!error.holds(archived).text().contains("token"), "{error}");
}

#[tokio::test]
async fn what_a_person_adds_to_a_description_survives() {
    let (world, app, task) = World::under_review(&[]).await;
    // The proof's verdict queues the last mirror, which could write over the edits.
    task.proof("passed").await;
    until("the mirror", async || {
        world.standins.issues().await[0]["body"]
            .text()
            .contains("- [x]")
    })
    .await;
    until("its end", async || {
        world
            .sql("SELECT 1 FROM jobs WHERE kind = 'mirror_task' AND state <> 'done'")
            .await
            .is_empty()
    })
    .await;
    for (path, current) in [
        ("issues/1", world.standins.issues().await.remove(0)),
        ("pulls/2", world.pull().await),
    ] {
        let edited = format!(
            "Mine, above.\n\n{}\n\n## Roll-out\n\nOn Monday.",
            current["body"].text()
        );
        world
            .set_description(path, &edited.replace('\n', "\r\n"))
            .await;
    }

    app.api
        .post(
            "/tools/start_step",
            json!({ "conversation_id": task.id, "step_number": 1 }),
        )
        .await;
    let pushed = world
        .push(&task.branch().await, json!({ "mine.txt": "x\n" }))
        .await;
    until("the new report", async || {
        world.pull().await["body"].text().contains(&pushed)
    })
    .await;
    let issue = world.standins.issues().await.remove(0);
    for body in [
        issue["body"].holds("- [ ]"),
        world.pull().await["body"].holds("`mine.txt`"),
    ] {
        assert!(
            body.text().starts_with("Mine, above.\n")
                && body.text().ends_with("## Roll-out\n\nOn Monday."),
            "{body}"
        );
        assert_eq!(body.text().matches("[planloop](").count(), 1);
    }
}

#[tokio::test]
async fn the_diff_shrinks_when_the_base_takes_in_part_of_the_branch() {
    let (world, _app, task) = World::under_review(&[]).await;
    let first = task.get().await["head_commit"].clone();
    task.tell("follow-up", "Take a note").await;
    task.runs(2).await;

    world.git(REPO, &["update-ref", "refs/heads/main", first.text()]);
    task.when("base_commit", first).await;
    assert_eq!(changed_files(&task).await, ["NOTES.md"]);
}

#[tokio::test]
async fn a_conflict_in_many_files_is_not_taken_for_a_passing_failure() {
    let (world, _app, task) = World::under_review(&[]).await;
    let write = "for n in $(seq 200); do echo ours > a-file-with-a-long-name-$n.txt; done";
    world
        .standins
        .script(
            "runner",
            [bash(write), json!({ "text": "All done.", "hold": true })],
        )
        .await;
    task.tell("follow-up", "Add many files").await;
    world.standins.request("runner", 5).await;

    let theirs = (1..=200).map(|n| (format!("a-file-with-a-long-name-{n}.txt"), "theirs\n"));
    world.push(&task.branch().await, theirs.collect()).await;
    world.standins.release().await;
    task.runs(2).await;
    assert_eq!(
        world
            .sql("SELECT sum(jsonb_array_length(errors)) FROM jobs WHERE kind = 'deliver_run'")
            .await,
        [0]
    );
}
