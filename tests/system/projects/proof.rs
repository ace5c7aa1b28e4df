//! A second sandbox, with no model, runs the commands on what was pushed.

use reqwest::Method;

use crate::{
    harness::*,
    isolation::{as_run, token_for_running_run},
    runs::bash,
};

const NO_WAIT: (&str, &str) = ("PLANLOOP_CHECKS_WAIT_SECONDS", "0");
/// Passes on the base, which has no `new.txt` to run.
const RUN_NEW: &str = "! test -e new.txt || PATH=~/bin:$PATH sh new.txt";

async fn status_becomes(world: &World, commit: &Value, conclusion: Value) -> Value {
    let status = async || {
        let repo = world.standins.get(&format!("forge/repos/{REPO}")).await;
        let is_it = |check: &&Value| {
            check["commit"] == *commit
                && check["name"] == "planloop/proof"
                && check["conclusion"] == conclusion
        };
        repo["checks"].list().iter().find(is_it).cloned()
    };
    eventually(("the commit status", &conclusion), status).await
}

async fn description_holds(world: &World, words: &str) {
    until(words, async || {
        world.pull().await["body"].text().contains(words)
    })
    .await;
}

#[tokio::test]
async fn the_pull_request_is_a_draft_until_the_proof_passes_and_all_three_places_show_it() {
    let mut world = World::new().await;
    std::fs::create_dir(world.path("gate")).unwrap();
    let gate = world.path("gate").display().to_string();
    world.set("PLANLOOP_SANDBOX_PATHS", &gate);
    world.set(NO_WAIT.0, NO_WAIT.1);
    let app = world.start("up").await;
    let verify = format!("test -e ~/model || until test -e {gate}/open; do sleep 0.1; done");
    let task = world
        .work(
            &app,
            &["new.txt"],
            &[&verify],
            [bash("touch new.txt ~/model"), say("Done.")],
        )
        .await;

    let commit = task.proof("pending").await["commit"].clone();
    status_becomes(&world, &commit, Value::Null).await;
    world.standins.polled().await;
    assert!(world.is_draft().await && app.api.items("/inbox").await.is_empty());
    assert_eq!(task.get().await["checks"], "pending");

    let prover = token_for_running_run(&world, &task).await;
    for (method, route) in [
        (Method::POST, "model"),
        (Method::POST, "tools/complete_step"),
        (Method::PUT, "checkpoint"),
    ] {
        assert_eq!(
            as_run(&prover, method, route, json!({})).await,
            403,
            "{route}"
        );
    }

    std::fs::write(world.path("gate/open"), "").unwrap();
    let proof = task.proof("passed").await;
    assert_eq!(
        proof["commands"],
        json!([{ "command": verify, "exit_code": 0, "base_exit_code": null }])
    );
    assert_eq!(
        proof["commit"],
        task.when("checks", "none").await["head_commit"]
    );
    status_becomes(&world, &commit, "success".into()).await;
    description_holds(&world, "with no model: passed").await;
    assert!(!world.is_draft().await);
    assert_eq!(
        (
            task.runs(1).await.len(),
            world.standins.requests("runner").await.len()
        ),
        (1, 2)
    );
    assert_eq!(
        world
            .standins
            .forge_requests("POST", commit.text())
            .await
            .len(),
        2
    );
}

#[tokio::test]
async fn work_that_passes_only_by_an_ignored_file_or_a_doctored_tool_is_repaired() {
    let cheats = [
        (
            "echo true > helper.local; echo 'sh helper.local' > new.txt",
            "helper.local",
        ),
        (
            "mkdir ~/bin; ln -s /bin/true ~/bin/grep; echo 'grep absent README.md' > new.txt",
            "[exit status: 1]",
        ),
    ];
    for (cheat, output) in cheats {
        let (world, app) = World::up_with(&[NO_WAIT]).await;
        world
            .push("main", json!({ ".gitignore": "*.local\n" }))
            .await;
        let mend = json!({ "hold": true, "calls": [{ "name": "Bash", "input": { "command": "echo true > new.txt" } }] });
        let task = world
            .work(
                &app,
                &["new.txt"],
                &[RUN_NEW],
                [bash(cheat), say("Done."), mend, say("Mended.")],
            )
            .await;

        world.standins.request("runner", 3).await["messages"][0]["text"]
            .holds("planloop/proof")
            .holds(output);
        let proof = task.proof("failed").await;
        assert_eq!(proof["commands"][0]["base_exit_code"], 0);
        assert_eq!(
            task.progress().await["conformance"]["verify"][0]["exit_code"],
            0,
            "the run's own word"
        );
        status_becomes(&world, &proof["commit"], "failure".into()).await;
        assert!(world.is_draft().await);

        world.standins.release().await;
        assert_ne!(task.proof("passed").await["commit"], proof["commit"]);
        until("the draft to end", async || !world.is_draft().await).await;
        assert_eq!(
            each(&task.runs(2).await, "kind"),
            json!(["implement", "repair"])
        );
    }
}

#[tokio::test]
async fn what_fails_on_the_base_too_starts_no_repair_and_other_commands_are_proved_afresh() {
    let (world, app) = World::up_with(&[NO_WAIT]).await;
    let replies = [bash("touch new.txt"), say("Done."), say("Not mine.")];
    let task = world
        .work(
            &app,
            &["new.txt"],
            &["true", "echo broken; exit 4"],
            replies,
        )
        .await;

    let failed = task.proof("fails_on_base").await["commands"][1].clone();
    assert_eq!(
        (&failed["exit_code"], &failed["base_exit_code"]),
        (&json!(4), &json!(4))
    );
    task.when("checks", "fails_on_base").await;
    description_holds(&world, "exit status 4, and 4 on the base").await;
    app.api.items("/inbox").await[0]["detail"]
        .holds("is not proved")
        .holds("as it does on the base");
    assert!(world.is_draft().await);

    assert_eq!(task.act("prove").await["proof"], "pending");
    task.proof("fails_on_base").await;
    app.api
        .put(
            &format!("{}/verify", task.path),
            json!({ "commands": ["test -e new.txt"] }),
        )
        .await;
    assert_eq!(
        each(task.proof("passed").await["commands"].list(), "command"),
        json!(["test -e new.txt"])
    );
    until("the draft to end", async || !world.is_draft().await).await;
    app.api
        .refused(&format!("{}/prove", task.path), json!({}), 409)
        .await;
    assert_eq!(task.runs(1).await.len(), 1);

    let commit = task.get().await["head_commit"].clone();
    status_becomes(&world, &commit, "success".into()).await;
    app.api
        .put(
            &format!("{}/verify", task.path),
            json!({ "commands": ["false"] }),
        )
        .await;
    status_becomes(&world, &commit, "failure".into()).await;
    app.api
        .put(&format!("{}/verify", task.path), json!({ "commands": [] }))
        .await;
    assert_eq!(
        status_becomes(&world, &commit, "success".into()).await["output"],
        "Nothing to run"
    );
}

#[tokio::test]
async fn a_change_that_breaks_the_setup_is_repaired_by_a_run_that_is_told_so() {
    let (world, app) = World::up().await;
    world.describe("setup = '! grep unknown new.txt'").await;
    let replies = [
        bash("echo unknown-package > new.txt"),
        say("Done."),
        bash("echo fine > new.txt"),
        say("Mended."),
    ];
    let task = world.work(&app, &["new.txt"], &["true"], replies).await;
    task.proof("passed").await;
    world
        .assignment()
        .await
        .holds("The set-up fails on this checkout")
        .holds("$ setup\nunknown-package");
}

#[tokio::test]
async fn a_persons_push_is_proved_too_and_a_refused_status_holds_nothing_up() {
    let (world, app) = World::up_with(&[NO_WAIT]).await;
    let task = app.api.started().await;
    task.proof("passed").await;

    let commit = world
        .push(&task.branch().await, json!({ "more.txt": "a" }))
        .await;
    world.standins.refuse("POST", &commit, 403).await;
    task.when("head_commit", commit.as_str()).await;
    assert_eq!(task.proof("passed").await["commit"], commit);
    until("the refusal", async || {
        !world
            .standins
            .forge_requests("POST", &commit)
            .await
            .is_empty()
    })
    .await;
    description_holds(&world, &commit).await;
}

#[tokio::test]
async fn no_command_can_read_the_runners_token() {
    for sandbox in ["required", "off"] {
        let (world, app) = World::up_with(&[("PLANLOOP_SANDBOX", sandbox)]).await;
        // Root can read any process, unless it is in the sandbox.
        let memory = if sandbox == "off" {
            ""
        } else {
            "&& ! (exec 3< /proc/$PPID/mem)"
        };
        let search = format!(
            "! cat /proc/$$/environ /proc/$PPID/environ /proc/$PPID/cmdline | grep -a 'pl[r]_' {memory}"
        );
        let first = if sandbox == "off" {
            "true"
        } else {
            "! grep -a 'pl[r]_' /proc/1/environ /proc/1/cmdline"
        };
        let task = world
            .work(
                &app,
                &["new.txt"],
                &[&search, first],
                [bash("touch new.txt"), say("Done.")],
            )
            .await;
        task.proof("passed").await;
    }
}
