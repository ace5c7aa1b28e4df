//! Settings files, as people type and save them.

use std::fs;

use crate::{harness::*, planning::start};

#[tokio::test]
async fn a_flag_outranks_a_variable_which_outranks_the_env_file() {
    let mut world = World::new().await;
    world.set("PLANLOOP_SUGGESTION", "variable");
    fs::write(
        world.path(".env"),
        "\u{FEFF}# Saved on Windows\r\nPLANLOOP_BANNER=\"from the file\"\r\nPLANLOOP_SUGGESTION=file\r\n",
    )
    .unwrap();
    let app = App::listening(Process::start(
        world.command(&["up", "--model", "openai/flag"]),
        world.folder.path(),
    ))
    .await;
    let me = app.api.get("/me").await;
    assert_eq!(
        json!([me["model"], me["suggestion"], me["banner"]]),
        json!(["openai/flag", "variable", "from the file"])
    );
}

#[tokio::test]
async fn a_value_in_the_env_file_is_the_one_typed() {
    let mut world = World::new().await;
    world.settings.remove("PLANLOOP_ADMIN_TOKEN");
    let token = "k9$Tq7xLm2Vb8Rw4Zp#a${HOME}";
    for quote in ["", "\"", "'"] {
        fs::write(
            world.path(".env"),
            format!("PLANLOOP_ADMIN_TOKEN={quote}{token}{quote}\n"),
        )
        .unwrap();
        let app = world.start("up").await;
        for (tried, expected) in [(token, 200), ("k9", 401)] {
            let api = Api::new(&app.api.url, tried);
            let (status, _) = api.send(reqwest::Method::GET, "/me", &json!({})).await;
            assert_eq!(status, expected, "{tried} in {quote}");
        }
    }
}

#[tokio::test]
async fn a_line_of_the_env_file_that_cannot_be_read_is_named_and_not_shown() {
    let world = World::new().await;
    fs::write(world.path(".env"), "A=1\n\nGITHUB_TOKEN=\"hunter2\n").unwrap();
    let (started, said) = world.run(&["up"]).await;
    assert!(!started);
    json!(said).holds("line 3 of .env").lacks("hunter2");
}

#[tokio::test]
async fn a_key_appended_to_a_copy_of_the_example_is_used() {
    let mut world = World::new().await;
    world.settings.remove("ANTHROPIC_API_KEY");
    let example = include_str!("../../.env.example");
    assert!(example.contains("\nANTHROPIC_API_KEY=\n"));
    fs::write(
        world.path(".env"),
        format!("{example}ANTHROPIC_API_KEY={MODEL_KEY}\n"),
    )
    .unwrap();

    let app = world.start("up").await;
    assert_eq!(
        app.api.chat().await.say("Hello").await.last().unwrap()["reason"],
        "done"
    );
}

#[tokio::test]
async fn a_set_up_of_several_lines_runs_the_same_when_saved_on_windows() {
    let mut world = World::new().await;
    let environments =
        "\u{FEFF}['test/repo']\nsetup = '''\ncd /tmp\necho \"set up in $PWD!\"\n'''\n";
    fs::write(
        world.path("environments.toml"),
        environments.replace('\n', "\r\n"),
    )
    .unwrap();
    world.set("PLANLOOP_ENVIRONMENTS", "environments.toml");

    let app = world.start("up").await;
    let task = app.api.started().await;
    task.becomes("under_review").await;
    task.log().await.holds("set up in /tmp!\n").lacks("\r");
}

#[tokio::test]
async fn a_table_matches_the_repository_that_was_meant_or_stops_the_start() {
    let mut world = World::new().await;
    world.set("PLANLOOP_ENVIRONMENTS", "environments.toml");
    let name_table = |name: &str| {
        let tables = format!(
            "['*']\nsetup = 'echo any'\n['test/other']\n['{name}']\nsetup = 'echo meant'\n"
        );
        fs::write(world.path("environments.toml"), tables).unwrap();
    };

    for name in [
        "https://github.com/test/repo",
        "Test/Repo.git",
        "test/repo/",
        "test/re*",
    ] {
        name_table(name);
        let app = world.start("up").await;
        let chat = app.api.chat().await;
        chat.tool(&world.standins, "start_planning", start(REPO), false)
            .await
            .holds("echo meant");
    }
    for (name, cause) in [
        ("repo", "`repo` names no repository"),
        ("*/repo", "`*/repo`"),
        ("test/other.git", "two tables"),
    ] {
        name_table(name);
        let (started, said) = world.run(&["up"]).await;
        assert!(!started && said.contains(cause), "{name}: {said}");
    }
}
