//! A run of an agent that speaks ACP: its work, its questions, and the ways in which it goes wrong.

use super::{always, scripted, tick};
use crate::{harness::*, runs::Sleeper};

#[tokio::test]
async fn an_agent_asks_goes_on_mends_its_verify_and_follows_up() {
    let question = json!({ "question": "Which word?", "options": ["red", "blue"] });
    let script = json!([
        { "when": "Make it louder.", "do": [{ "sh": "echo loud >> word.txt" }, { "say": "Made it louder." }] },
        { "when": "These verify commands fail", "do": [{ "sh": "git checkout test.sh" }, { "say": "Mended the test." }] },
        { "when": "The user answers: blue", "do": [
            { "sh": "printf %s \"$PROMPT\" > told.txt; echo blue >> word.txt; echo 'exit 1' > test.sh" },
            tick(2),
            { "say": "Chose " },
            { "say": "blue." },
        ] },
        { "when": "<plan>", "do": [
            { "print": "A wrapper's banner" },
            { "say": "I begin with the file." },
            { "sh": "echo kept | tee word.txt" },
            tick(1),
            { "tool": "ask_user", "arguments": question },
        ] },
    ]);
    let (world, app) = World::up_configured(&scripted("mine", script)).await;
    let task = app.api.started_by("mine").await;

    let asking = task.becomes("waiting_input").await;
    assert_eq!(asking["question"]["options"], question["options"]);
    assert_eq!(asking["steps_completed"], 1);
    task.log().await.holds("I begin with the file.\n$ echo kept | tee word.txt\nkept\n> complete_step 1\n> ask_user Which word?");

    task.tell("answer", "blue").await;
    task.proof("passed").await;
    assert_eq!(world.file(&task, "word.txt").await, "kept\nblue\n");
    json!(world.file(&task, "told.txt").await)
        .holds("Add a --shout option")
        .holds("I begin with the file.\n$ echo kept | tee word.txt\n> complete_step");
    let runs = task.runs(2).await;
    assert_eq!(runs[1]["summary"], "Chose blue.\n\nMended the test.");
    assert_eq!(
        runs[1]["implementer"],
        json!({ "agent": "mine", "kind": "acp", "model_id": "anthropic/scripted" })
    );
    world.pull().await["body"]
        .holds("Implemented by `mine` (an ACP agent) with `anthropic/scripted`.\n");

    task.tell("follow-up", "Make it louder.").await;
    until("the follow-up", async || {
        task.runs(3).await[2]["outcome"] == "delivered"
    })
    .await;
    assert_eq!(world.file(&task, "word.txt").await, "kept\nblue\nloud\n");
}

#[tokio::test]
async fn its_own_files_commits_and_servers_stay_out_and_it_holds_no_token() {
    let steps = json!([
        { "sh": "mkdir -p .claude web/.opencode .mine; echo x | tee .claude/settings.local.json .claude/tracked.md \
                 .claude/wanted.md web/.opencode/state .mine/session .mine.log work.txt" },
        { "write": ".codex/notes.md", "text": "Notes" },
        { "tool": "deliver_file", "arguments": { "file_path": ".claude/wanted.md" } },
        { "sh": "rm .claude/old.md; setsid sleep 600 >/dev/null 2>&1 & echo $! > ~/server" },
        { "tool": "deliver_file", "arguments": { "file_path": ".claude/old.md" } },
        { "sh": "git add -A && git -c user.name=Agent -c user.email=a@b.c commit -qm 'Its own commit' && git checkout -qb other" },
        { "sh": "env; cat /proc/*/environ | tr '\\0' '\\n'" },
        { "say": "Done." },
    ]);
    let config = scripted("mine", always(steps)) + "own_files = ['.mine/', '*.log']";
    let (world, app) = World::up_configured(&config).await;
    world
        .push(
            "main",
            json!({ ".claude/tracked.md": "Theirs\n", ".claude/old.md": "Old\n" }),
        )
        .await;
    world
        .describe("verify = ['! grep -qs sleep /proc/$(cat ~/server)/cmdline']")
        .await;
    let task = app.api.started_by("mine").await;

    task.becomes("under_review").await;
    assert_eq!(
        world.changes(&task).await,
        ["D .claude/old.md", "A .claude/wanted.md", "A work.txt"]
    );
    let commits = world.git(
        REPO,
        &[
            "log",
            "--format=%s",
            &format!("main..{}", task.branch().await),
        ],
    );
    assert_eq!(commits, "Add a --shout option\n");
    assert_eq!(
        task.runs(1).await[0]["verify"][1]["exit_code"],
        0,
        "its server is stopped first"
    );
    task.runs(1).await[0]["summary"]
        .holds("the agent's own files: `.claude/tracked.md`, `.codex/notes.md`.");
    task.log()
        .await
        .holds("ANTHROPIC_API_KEY=[key]")
        .lacks("plr_")
        .lacks(MODEL_KEY)
        .lacks(FORGE_TOKEN);
}

#[tokio::test]
async fn an_agent_that_goes_wrong_ends_the_run_with_the_cause_and_its_work_is_kept() {
    let at_start = |step: Value| json!([{ "when": "session/new", "do": [step] }]);
    let after_work =
        |name: &str, step: Value| always(json!([{ "sh": format!("touch {name}.txt") }, step]));
    let login = json!({ "error": { "code": -32000, "message": "Authentication required" } });
    let broken =
        json!({ "error": { "code": -32603, "message": "Internal error", "data": "no more ink" } });
    let hang = json!({ "hang": true });
    let impatient = "silence_seconds = 8\n";
    let config = [
        "[agents.missing]\nkind = 'acp'\ncommand = ['no-such-agent']\n".into(),
        "[agents.mute]\nkind = 'acp'\ncommand = ['sleep', '300']\nsilence_seconds = 1\n".into(),
        scripted("stillborn", at_start(json!({ "exit": 2 }))),
        scripted("guest", at_start(login)),
        scripted("crashing", after_work("crashing", json!({ "exit": 3 }))),
        scripted("hanging", after_work("hanging", hang)) + impatient,
        scripted("erring", after_work("erring", broken)),
        scripted(
            "refusing",
            after_work("refusing", json!({ "stop": "refusal" })),
        ),
    ];
    let (world, app) = World::up_configured(&config.concat()).await;
    let causes = [
        (
            "missing",
            "is not installed where runs can find it: there is no program `no-such-agent`",
        ),
        (
            "mute",
            "hangs: it has neither answered nor called its model for 1 second",
        ),
        (
            "stillborn",
            "ended before it was done (exit status: 2). It last printed:\nThe scripted agent gives up.",
        ),
        ("guest", "asks to log in (Authentication required)"),
        ("crashing", "ended before it was done (exit status: 3)"),
        (
            "hanging",
            "hangs: it has neither answered nor called its model for 8 seconds",
        ),
        ("erring", "failed: Internal error: \"no more ink\""),
        ("refusing", "stopped early: the model declined to go on"),
    ];

    let task = app.api.planned().await.approve().await;
    for (number, (agent, cause)) in causes.into_iter().enumerate() {
        task.act_with(if number == 0 { "start" } else { "retry" }, agent)
            .await;
        task.becomes("failed").await["error"].holds(&format!("The agent `{agent}` {cause}"));
    }

    // planloop's own implementer takes over what all of them have left.
    world.standins.script("runner", [say("Finished.")]).await;
    task.act_with("retry", "builtin").await;
    task.becomes("under_review").await;
    let made = [
        "A crashing.txt",
        "A erring.txt",
        "A hanging.txt",
        "A refusing.txt",
    ];
    assert_eq!(world.changes(&task).await, made);
    world.standins.last_request("runner").await["messages"][1]["text"]
        .holds("$ touch crashing.txt");
    world.pull().await["body"]
        .holds("Implemented by `crashing`")
        .holds("then by `builtin` (planloop's own)");

    let (is_well, report) = world.run(&["doctor"]).await;
    assert!(!is_well);
    let line = |part: &str| json!(report.lines().find(|line| line.contains(part)).unwrap());
    line("agent erring")
        .holds("ok")
        .holds("It starts and opens a session, with anthropic/scripted: scripted-agent 1.0.");
    line("agent missing")
        .holds("FAIL")
        .holds("no program `no-such-agent`");
    line("agent guest").holds("FAIL").holds("asks to log in");
}

#[tokio::test]
async fn a_model_call_that_fails_or_passes_the_budget_is_not_taken_for_a_good_end() {
    let steps = json!([{ "sh": "touch work.txt" }, { "model": "First" }, { "model": "Second" }, { "say": "All done." }]);
    let mut world = World::new().await;
    let greedy = json!([{ "model": "First" }, { "model": "Second" }, { "model": "Third" }, { "hang": true }]);
    world.configure(&(scripted("mine", always(steps)) + &scripted("greedy", always(greedy))));
    world.set("PLANLOOP_RUN_ROUNDS", "2");
    let app = world.start("up").await;
    let task = app.api.planned().await.approve().await;
    // The plan's summary has the same role as these calls, which offer no tools.
    app.api.idle().await;

    let failures = [
        (
            json!({ "status": 400, "error": "No such field" }),
            "gave up after a model call failed. It was answered 400: No such field",
        ),
        (
            json!({ "text": "Half", "fault": "error_event" }),
            "failed in the middle of its reply: Overloaded",
        ),
        (
            json!({ "text": "Half", "fault": "cut" }),
            "The model's reply ended early.",
        ),
        (
            json!({ "status": 401, "error": format!("Bad key {MODEL_KEY}") }),
            "401: Bad key [key]. Check ANTHROPIC_API_KEY.",
        ),
    ];
    for (number, (failure, cause)) in failures.into_iter().enumerate() {
        world
            .standins
            .script("summary", [say("Fine."), failure])
            .await;
        task.act_with(if number == 0 { "start" } else { "retry" }, "mine")
            .await;
        task.becomes("failed").await["error"].holds(cause);
    }

    task.act_with("retry", "greedy").await;
    task.becomes("failed").await["error"].holds("its budget of 2 model calls");
    assert_eq!(task.runs(5).await[4]["outcome"], "budget");

    // A failure that the agent has got over does not count.
    world
        .standins
        .script("summary", [json!({ "status": 400 }), say("Fine.")])
        .await;
    task.act_with("retry", "mine").await;
    task.becomes("under_review").await;
    assert_eq!(world.changes(&task).await, ["A work.txt"]);
}

#[tokio::test]
async fn a_lost_runner_goes_on_from_the_agents_checkpoint_and_a_cancel_stops_the_agent() {
    let sleeper = Sleeper::new();
    let script = json!([
        { "when": "<earlier>", "do": [{ "sh": "ls *.txt" }, { "sh": format!("sleep {}", sleeper.0) }] },
        { "when": "<plan>", "do": [
            { "sh": "touch saved.txt" },
            tick(1),
            { "sh": "touch lost.txt; kill -9 $(cut -d ' ' -f 4 /proc/$PPID/stat)" },
        ] },
    ]);
    let (_world, app) = World::up_configured(&scripted("mine", script)).await;
    let task = app.api.started_by("mine").await;

    task.logs("$ ls *.txt\nsaved.txt\n$ sleep").await;
    let resumed = task.get().await;
    resumed["note"].holds("goes on from its last checkpoint");
    assert_eq!(resumed["steps_completed"], 1);

    until("the command", async || sleeper.count() == 1).await;
    task.act("cancel").await;
    until("its end", async || sleeper.count() == 0).await;
}

#[tokio::test]
async fn an_agent_that_runs_out_of_time_keeps_its_work() {
    let mut world = World::new().await;
    let steps = json!([{ "sh": "touch work.txt" }, { "hang": true }]);
    world.configure(&scripted("mine", always(steps)));
    world.set("PLANLOOP_RUN_SECONDS", "12");
    let app = world.start("up").await;
    let task = app.api.started_by("mine").await;

    task.becomes("failed").await["error"].holds("used up its time");
    task.diff().await["diff"].holds("work.txt");
}
