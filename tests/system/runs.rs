//! Local runs: their endings, their budgets and their order.

use rustix::process::Signal;

use crate::{
    harness::*,
    planning::{plan, start},
};

pub fn bash(command: &str) -> Value {
    call("Bash", json!({ "command": command }))
}

/// A task for the sample plan whose proof never begins, and so neither adds to its log nor starts a repair.
pub async fn started_without_proof(world: &World, api: &Api) -> Task {
    let task = api.planned().await.approve().await;
    // The delivery waits until the queue that prepares runs and proofs is paused.
    api.post("/admin/queues/forge/pause", json!({})).await;
    task.act("start").await;
    world.standins.request("runner", 1).await;
    api.post("/admin/queues/repos/pause", json!({})).await;
    api.post("/admin/queues/forge/resume", json!({})).await;
    task
}

/// A command that runs until it is killed, under a name that only its test uses.
pub struct Sleeper(pub String);

impl Sleeper {
    pub fn new() -> Self {
        Self(format!(
            "{}",
            100_000_000 + uuid::Uuid::new_v4().as_fields().0 / 8
        ))
    }

    pub fn count(&self) -> usize {
        let commands = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|process| std::fs::read(process.path().join("cmdline")).ok());
        commands
            .filter(|command| *command == format!("sleep\0{}\0", self.0).as_bytes())
            .count()
    }
}

#[tokio::test]
async fn a_run_that_changes_nothing_says_so_and_opens_no_pull_request() {
    let (world, app) = World::up().await;
    world
        .standins
        .script("runner", [say("It already shouts.")])
        .await;
    let task = app.api.started().await;
    task.becomes("failed").await["error"]
        .holds("changed nothing")
        .holds("It already shouts.");
    assert_eq!(
        (
            world.standins.pulls().await,
            world.git(REPO, &["branch", "--list", "planloop/*"])
        ),
        (vec![], String::new())
    );
    task.act("retry").await;
    task.becomes("under_review").await;
}

#[tokio::test]
async fn cancel_during_a_long_command_leaves_no_process_and_pushes_nothing() {
    for (sandbox, background) in [("required", "setsid sleep"), ("off", "sleep")] {
        let (world, app) = World::up_with(&[("PLANLOOP_SANDBOX", sandbox)]).await;
        let sleeper = Sleeper::new();
        world
            .standins
            .script(
                "runner",
                [bash(&format!(
                    "echo x > new.txt; {background} {0} & echo waiting; sleep {0}; true",
                    sleeper.0
                ))],
            )
            .await;
        let task = app.api.started().await;
        until("the commands", async || sleeper.count() == 2).await;
        until("the log, while the command runs", async || {
            task.log().await.text().contains("\nwaiting\n")
        })
        .await;
        assert_eq!(task.act("cancel").await["status"], "cancelled");
        until("the commands to end", async || sleeper.count() == 0).await;
        app.api.settled().await;
        assert_eq!(world.git(REPO, &["branch", "--list", "planloop/*"]), "");
        assert_eq!(
            each(&world.standins.issues().await, "state"),
            json!(["closed"])
        );
        assert_eq!(
            std::fs::read_dir(world.path("data/runs")).unwrap().count(),
            0
        );
    }
}

#[tokio::test]
async fn a_run_dies_with_its_worker_and_starts_again_on_the_next() {
    let (world, mut app) = World::up().await;
    let sleeper = Sleeper::new();
    world
        .standins
        .script("runner", vec![bash(&format!("sleep {}", sleeper.0)); 2])
        .await;
    let mut task = app.api.started().await;
    for signal in [Signal::TERM, Signal::KILL] {
        until("the command", async || sleeper.count() == 1).await;
        app.process.stop(signal).await;
        until("the command to end", async || sleeper.count() == 0).await;
        app = world.start("up").await;
    }
    task.api = app.api.clone();
    task.becomes("under_review").await;
    assert_eq!(
        (task.runs(1).await.len(), world.standins.pulls().await.len()),
        (1, 1)
    );
}

#[tokio::test]
async fn commands_have_a_time_limit_and_bounded_output_and_failed_verification_is_reported() {
    let (world, app) = World::up().await;
    let commands = [
        json!({ "command": "echo before; sleep 600", "timeout": 3000 }),
        json!({ "command": "seq 1000000; echo 'exit 3' > test.sh" }),
    ];
    world
        .standins
        .script(
            "runner",
            [
                calls(commands.map(|input| ("Bash", input))),
                say("Done."),
                say("Not mine."),
            ],
        )
        .await;
    let task = started_without_proof(&world, &app.api).await;
    task.becomes("under_review").await;

    let results = world.standins.runner_results().await;
    results[0]["text"].holds("before\n[timed out");
    assert!(
        results[1]["text"]
            .holds("1\n2\n")
            .holds("[cut: ")
            .holds("1000000\n[exit status: 0]")
            .text()
            .len()
            < 50 * 1024
    );
    world.standins.last_request("runner").await["messages"]
        .list()
        .last()
        .unwrap()["text"]
        .holds("$ sh test.sh\n[exit status: 3]");
    world.standins.pulls().await[0]["body"].holds("`sh test.sh`: exit status 3");
}

#[tokio::test]
async fn a_question_releases_the_sandbox_and_the_answer_resumes_the_work_after_a_restart() {
    let (world, app) = World::up().await;
    let ask = (
        "ask_user",
        json!({ "question": "Capitals or italics?", "options": ["Capitals", "Italics"] }),
    );
    world
        .standins
        .script(
            "runner",
            [
                calls([
                    (
                        "Write",
                        json!({ "file_path": "draft.txt", "content": "half\n" }),
                    ),
                    ask,
                ]),
                bash("echo done >> draft.txt"),
                say("Done."),
            ],
        )
        .await;
    let mut task = app.api.started().await;
    let question = task.becomes("waiting_input").await["question"].clone();
    assert_eq!(
        (&question["text"], &question["options"]),
        (
            &json!("Capitals or italics?"),
            &json!(["Capitals", "Italics"])
        )
    );
    app.api.settled().await;
    assert_eq!(
        std::fs::read_dir(world.path("data/runs")).unwrap().count(),
        0
    );

    drop(app);
    let app = world.start("up").await;
    task.api = app.api.clone();
    assert_eq!(
        each(&app.api.items("/inbox").await, "kind"),
        json!(["question"])
    );
    app.api
        .refused(&format!("{}/answer", task.path), json!({ "text": "" }), 422)
        .await;
    task.tell("answer", "Capitals, please").await;
    assert_eq!(
        (
            &task.becomes("under_review").await["question"],
            app.api.items("/inbox").await
        ),
        (&Value::Null, vec![])
    );
    let resumed = world.standins.request("runner", 2).await;
    assert_eq!(resumed["messages"][1]["calls"][1]["name"], "ask_user");
    resumed["messages"][2]["text"].holds("Capitals, please");
    assert_eq!(
        world.git(
            REPO,
            &["show", &format!("{}:draft.txt", task.branch().await)]
        ),
        "half\ndone\n"
    );
}

#[tokio::test]
async fn each_budget_stops_the_run_cleanly_and_keeps_its_work_for_a_retry() {
    let budgets = [
        ("PLANLOOP_RUN_ROUNDS", "1", "true"),
        ("PLANLOOP_RUN_TOKENS", "100", "true"),
        ("PLANLOOP_RUN_SECONDS", "20", "sleep 600"),
    ];
    for (setting, limit, then) in budgets {
        let (world, app) =
            World::up_with(&[(setting, limit), ("PLANLOOP_MODEL_PRICE", "1000000,0")]).await;
        world
            .standins
            .script(
                "runner",
                [bash(&format!("echo kept > work.txt; {then}")), say("Done.")],
            )
            .await;
        let task = app.api.started().await;
        task.becomes("failed").await["error"]
            .holds(setting)
            .holds("Its work is kept");
        task.act("retry").await;
        task.becomes("under_review").await;
        assert_eq!(
            world.git(
                REPO,
                &["show", &format!("{}:work.txt", task.branch().await)]
            ),
            "kept\n"
        );
        let progress = task.progress().await;
        assert_eq!(
            each(progress["runs"].list(), "outcome"),
            json!(["budget", "delivered"])
        );
        assert_eq!(
            progress["usage"]["cost"].as_f64(),
            progress["usage"]["input_tokens"].as_f64()
        );
    }
}

#[tokio::test]
async fn a_users_daily_budget_stops_runs_and_turns() {
    let (world, app) = World::up_with(&[("PLANLOOP_DAILY_TOKENS", "1000000")]).await;
    let chat = app.api.planned().await;
    let task = chat.approve().await;
    world
        .sql("UPDATE usage SET output_tokens = 1000000 RETURNING 1")
        .await;
    task.act("start").await;
    task.becomes("failed").await["error"].holds("PLANLOOP_DAILY_TOKENS");
    assert_eq!(chat.say("Hello?").await.last().unwrap()["reason"], "limit");
    assert!(world.standins.requests("runner").await.is_empty());
    world.member(&app, "other").await.planned().await;

    world
        .sql("UPDATE usage SET at = at - interval '1 day' RETURNING 1")
        .await;
    task.act("retry").await;
    task.becomes("under_review").await;
}

#[tokio::test]
async fn runs_beyond_the_limit_wait_their_turn_visibly() {
    let (world, app) = World::up_with(&[("PLANLOOP_MAX_RUNS", "1")]).await;
    world.standins.script("runner", [bash("sleep 600")]).await;
    let first = app.api.started().await;
    world.standins.request("runner", 1).await;
    let second = app.api.started().await;
    second
        .when("activity", "Waiting for a free slot (1 run at a time)")
        .await;
    first.act("cancel").await;
    second.becomes("under_review").await;
}

#[tokio::test]
async fn a_rust_and_a_node_project_pass_their_own_tests_with_their_settings() {
    let mut world = World::new().await;
    let settings = "[\"test/rust\"]\nsetup = 'cargo build --offline'\nenv = { ANSWER = '42' }\n\n[\"test/*\"]\nsetup = 'npm install --offline'\nenv = { ANSWER = '7' }\n";
    std::fs::write(world.path("environments.toml"), settings).unwrap();
    world.set("PLANLOOP_ENVIRONMENTS", "environments.toml");
    let app = world.start("up").await;
    let rust = json!({
        ".gitignore": "/target\nCargo.lock\n",
        "Cargo.toml": "[package]\nname = \"answer\"\nedition = \"2021\"\n[lib]\ndoctest = false\n",
        "src/lib.rs": "pub const ANSWER: u8 = 0;\n#[test]\nfn answers() { assert_eq!(ANSWER.to_string(), std::env::var(\"ANSWER\").unwrap()); }\n",
    });
    let node = json!({
        ".gitignore": "node_modules\npackage-lock.json\n",
        "package.json": r#"{ "name": "answer", "scripts": { "test": "node --test" } }"#,
        "answer.js": "module.exports = 0;\n",
        "answer.test.js": "require('node:test')('answers', () => require('node:assert').equal(require('./answer'), process.env.ANSWER));\n",
    });
    let projects = [
        (
            "test/rust",
            rust,
            "src/lib.rs",
            "= 42;",
            "cargo test --offline",
            "1 passed",
        ),
        ("test/node", node, "answer.js", "= 7;", "npm test", "pass 1"),
    ];
    for (name, files, source, fix, verify, passed) in projects {
        world
            .standins
            .forge("repos", json!({ "name": name, "files": files }))
            .await;
        let chat = app.api.chat().await;
        let mut plan = plan(json!([{ "path": source, "action": "modify" }]), json!([]));
        plan["verify"] = json!([verify]);
        chat.results(
            &world.standins,
            "Fix it",
            calls([("start_planning", start(name)), ("propose_plan", plan)]),
        )
        .await;
        world
            .standins
            .script(
                "runner",
                [
                    call(
                        "Edit",
                        json!({ "file_path": source, "old_string": "= 0;", "new_string": fix }),
                    ),
                    say("Fixed."),
                ],
            )
            .await;
        let task = chat.approve().await;
        task.act("start").await;
        task.becomes("under_review").await;
        task.log().await.holds(passed);
        let report = &task.progress().await["conformance"];
        assert_eq!(
            (&report["verify"], &report["unplanned"]),
            (&json!([{ "command": verify, "exit_code": 0 }]), &json!([]))
        );
    }
}

#[tokio::test]
async fn a_change_that_is_too_large_goes_back_to_the_model() {
    let (world, app) = World::up().await;
    let replies = [
        bash("echo x > small.txt; yes | head -c 16000000 > output"),
        say("Done."),
        bash("echo output > .gitignore"),
        say("Ignored it."),
    ];
    world.standins.script("runner", replies).await;
    let task = app.api.started().await;
    task.becomes("under_review").await;
    world.standins.request("runner", 3).await["messages"][4]["text"]
        .holds("larger than the limit of 20 MB");
    assert_eq!(
        world.git(REPO, &["diff", "--name-only", "main", &task.branch().await]),
        ".gitignore\nsmall.txt\n"
    );
}
