//! Who implements: the installation's default, the repository's, the operator's, and a person's choice.

use crate::harness::*;

const AGENTS: &str = "default_agent = 'usual'\n[models.other]\nid = 'openai/other'\n\
    [agents.usual]\nkind = 'builtin'\n[agents.special]\nkind = 'builtin'\nmodel = 'other'\n";

#[tokio::test]
async fn a_person_wins_over_the_repository_and_that_over_the_installation() {
    let (world, app) = World::up_configured(AGENTS).await;
    let agents = app.api.items("/agents").await;
    assert_eq!(
        each(&agents, "name"),
        json!(["builtin", "special", "usual"])
    );
    assert_eq!(each(&agents, "default"), json!([false, false, true]));
    assert_eq!(
        (&agents[1]["model"], &agents[1]["model_id"]),
        (&json!("other"), &json!("openai/other"))
    );
    assert_eq!(
        app.api.planned().await.approve().await.get().await["agent"],
        "usual"
    );

    world.describe("agent = 'Special'").await;
    let chat = app.api.planned().await;
    assert_eq!(chat.session().await["agent"], "special");
    chat.start().await.becomes("under_review").await;
    assert_eq!(
        world.standins.last_request("runner").await["model"],
        "other"
    );

    let chat = app.api.planned().await;
    let approve = format!("{}/approve", chat.session_path().await);
    let refusal = app
        .api
        .refused(&approve, json!({ "revision": 1, "agent": "nobody" }), 422)
        .await;
    refusal.holds("there is no agent named `nobody`; use one of builtin, special, usual");
    app.api
        .post(
            &approve,
            json!({ "revision": 1, "agent": "builtin", "start": true }),
        )
        .await;
    let task = chat.task().await;
    assert_eq!(task.becomes("under_review").await["agent"], "builtin");
    assert_eq!(
        world.standins.last_request("runner").await["model"],
        "scripted"
    );
}

#[tokio::test]
async fn an_agent_that_is_not_offered_is_named_wherever_it_is_asked_for() {
    let (mut world, mut app) = World::up_configured(AGENTS).await;
    let mut task = app.api.planned().await.approve().await;
    app.process.stop(rustix::process::Signal::TERM).await;

    let tables = world.path("environments.toml");
    std::fs::write(&tables, "['test/*']\nagent = 'usual'").unwrap();
    world.set("PLANLOOP_ENVIRONMENTS", tables.to_str().unwrap());
    world.configure("");
    json!(world.run(&["up"]).await.1)
        .holds("the key `agent` of the table for test/* is wrong: there is no agent named `usual`");

    world.set("PLANLOOP_ENVIRONMENTS", "");
    let app = world.start("up").await;
    task.api = app.api.clone();
    // Release 1 took any body here.
    app.api
        .post(&format!("{}/start", task.path), Value::Null)
        .await;
    task.becomes("failed").await["error"]
        .holds("no agent named `usual`; use one of builtin. Retry");

    world.describe("\nagent = 'special'").await;
    task.act_with("retry", "builtin").await;
    task.becomes("under_review").await;
    let chat = app.api.planned().await;
    assert_eq!(chat.session().await["agent"], "builtin");
    chat.events_of("notice").await[0]["text"]
        .holds("names the agent `special`, which is not offered here");
}
