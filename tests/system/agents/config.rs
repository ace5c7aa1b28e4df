//! `PLANLOOP_CONFIG`: its models and roles, and what is wrong with it.

use crate::harness::*;

#[tokio::test]
async fn each_role_calls_its_own_model_at_its_own_price() {
    let config = "\u{FEFF}[models.Quick]\r\nid = 'openai/cheap'\r\nprice = '1000000, 0'\r\n\r\n\
        [models.strong]\r\nid = 'openai-responses/dear'\r\nprice = [0, 1000000]\r\n\
        [agents.builtin]\r\nkind = 'Builtin'\r\nmodel = 'strong'\r\n\
        [roles]\r\nconsent = 'quick'\r\nsummary = ' QUICK'\r\n";
    let (world, app) = World::up_configured(config).await;
    let chat = app.api.planned().await;
    chat.say("Looks good, start it.").await;
    let task = chat.task().await;
    task.becomes("under_review").await;

    let roles = [
        ("chat", "scripted"),
        ("judge", "cheap"),
        ("summary", "cheap"),
        ("runner", "dear"),
    ];
    for (role, model) in roles {
        assert_eq!(world.standins.request(role, 1).await["model"], model);
    }
    let usage = &task.progress().await["usage"];
    assert_eq!(usage["cost"].as_f64(), usage["output_tokens"].as_f64());
    let priced_by_input =
        "SELECT cost = input_tokens FROM usage WHERE task_id IS NULL AND cost IS NOT NULL";
    until("the summary's cost", async || {
        world.sql(priced_by_input).await == [true, true]
    })
    .await;

    let checks = app.api.items("/admin/checks").await;
    let of_models = checks
        .iter()
        .filter(|check| check["part"].text().starts_with("model") && check["ok"] == true);
    assert_eq!(
        of_models
            .map(|check| check["part"].text())
            .collect::<Vec<_>>(),
        ["model", "model quick", "model strong"]
    );
}

#[tokio::test]
async fn a_key_goes_only_to_the_server_that_it_was_given_for() {
    let other = wiremock::MockServer::start().await;
    let mut world = World::new().await;
    world.set("PLANLOOP_MODEL_HEADERS", r#"{"X-Team": "a-secret-header"}"#);
    world.set("ANTHROPIC_WORKSPACE_ID", "a-workspace");
    world.configure(&format!(
        "[models.other]\nid = 'anthropic/x'\nbase_url = '{}'",
        other.uri()
    ));

    let (_, report) = world.run(&["doctor"]).await;
    json!(report).holds("Check models.other.id and the base URL.");
    let headers = &other.received_requests().await.unwrap()[0].headers;
    for name in ["x-api-key", "x-team", "anthropic-workspace-id"] {
        assert!(!headers.contains_key(name), "{name}");
    }
}

#[tokio::test]
async fn a_wrong_file_stops_the_start_with_its_line() {
    let cases = [
        ("[model.a]", 2, "unknown field `model`"),
        ("[models.a]\nid = anthropic/x", 3, ""),
        ("[models.a]\nid = 'claude'", 3, "write it as anthropic/<id>"),
        ("[models.a]\nprice = '1,2'", 2, "missing field `id`"),
        (
            "[models.default]\nid = 'anthropic/x'",
            2,
            "the one that PLANLOOP_MODEL defines",
        ),
        (
            "[models.a]\nid = 'anthropic/x'\nkey_env = 'NOT_SET'",
            4,
            "the variable NOT_SET is not set",
        ),
        (
            "[models.a]\nid = 'anthropic/x'\nkey_env = 'sk-pasted-key'",
            4,
            "a variable's name here, and not its value",
        ),
        (
            "[models.a]\nid = 'anthropic/x'\nbase_url = 'example.com'",
            4,
            "give an http",
        ),
        (
            "[models.a]\nid = 'anthropic/x'\nprice = [3]",
            4,
            "dollars for a million tokens",
        ),
        (
            "[models.a]\nid = 'anthropic/x'\n[models.A]\nid = 'anthropic/x'",
            2,
            "two tables are named `a`",
        ),
        (
            "[agents.a]\nkind = 'cursor'",
            3,
            "use one of builtin, claude-code, codex, opencode, acp",
        ),
        ("[agents.a]\nkind = 'acp'", 3, "needs a command"),
        (
            "[agents.a]\nkind = 'opencode'\ncommand = ['opencode acp']",
            4,
            "a list of words",
        ),
        (
            "[agents.a]\nkind = 'codex'",
            3,
            "is Codex, which speaks only OpenAI Responses, but the model `default`",
        ),
        (
            "[models.b]\nid = 'openai/x'\n[agents.a]\nkind = 'claude-code'\nmodel = 'b'",
            6,
            "speaks Chat Completions",
        ),
        (
            "[agents.a]\nkind = 'opencode'\nmodel = 'b'",
            4,
            "there is no model named `b`; use one of default",
        ),
        (
            "[agents.builtin]\nkind = 'opencode'",
            3,
            "give this one another name",
        ),
        ("[agents.'a b']\nkind = 'opencode'", 2, "a name has"),
        (
            "[roles]\nsummary = 'quick'",
            3,
            "there is no model named `quick`",
        ),
        (
            "default_agent = 'claude'",
            2,
            "there is no agent named `claude`; use one of builtin",
        ),
    ];
    let mut world = World::new().await;
    for (wrong, line, cause) in cases {
        world.configure(&format!("# The team's models\n{wrong}\n"));
        let (has_started, said) = world.run(&["up"]).await;
        assert!(!has_started, "{wrong}");
        json!(said)
            .holds(&format!("PLANLOOP_CONFIG is not valid: line {line} of "))
            .holds(cause)
            .lacks("sk-pasted");
    }
}
