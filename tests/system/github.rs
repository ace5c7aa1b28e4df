//! What the real GitHub does, beyond the main path.

mod checks;
mod threads;

use crate::{harness::*, runs::bash};

#[tokio::test]
async fn the_default_author_is_the_credentials_own_account() {
    let cases = [
        ("", "<4242+"),
        ("Ada <ada@example.com>", "Ada <ada@example.com>"),
    ];
    for (setting, expected) in cases {
        let (world, _app, task) = World::under_review(&[("PLANLOOP_GIT_AUTHOR", setting)]).await;
        let author = world.git(
            REPO,
            &["log", "-1", "--format=%an <%ae>", &task.branch().await],
        );
        json!(author).holds(expected);
        assert_eq!(author.contains("@users.noreply."), setting.is_empty());
    }
}

#[tokio::test]
async fn a_task_follows_its_repository_through_a_rename_at_each_stage() {
    let (world, app) = World::up().await;
    let rename = async |to: &str| world.standins.forge("rename", json!({ "to": to })).await;
    let chat = app.api.planned().await;

    rename("test/second").await;
    let task = chat.approve().await;
    rename("test/third").await;
    world
        .standins
        .script(
            "runner",
            [
                bash("echo x > new.txt"),
                json!({ "text": "All done.", "hold": true }),
            ],
        )
        .await;
    task.act("start").await;
    world.standins.request("runner", 2).await;

    rename("other/fourth").await;
    world.standins.release().await;
    task.becomes("under_review").await["pr_url"].holds("other/fourth");

    rename("other/fifth").await;
    world.comment("maintainer", "/planloop take a note").await;
    assert_eq!(task.runs(2).await[1]["outcome"], "delivered");
    assert_eq!(task.get().await["repo"], "other/fifth");
    world.pull().await["comments"][1]["body"].holds("Addressed in");
    assert_eq!(
        (
            world.standins.issues().await.len(),
            world.standins.pulls().await.len()
        ),
        (1, 1)
    );
}

#[tokio::test]
async fn a_repository_that_moves_out_of_the_allow_list_is_not_followed() {
    let (world, app) = World::up_with(&[("PLANLOOP_ALLOWED_REPOS", "test/*")]).await;
    world.expect_trouble_with("prepare_run");
    world.expect_trouble_with("mirror_task");
    let task = app.api.planned().await.approve().await;
    world
        .standins
        .forge("rename", json!({ "to": "stranger/repo" }))
        .await;

    task.act("start").await;
    task.becomes("failed").await["error"]
        .holds("has moved")
        .holds("allow-list");
    assert_eq!(world.standins.requests("runner").await.len(), 0);
}

#[tokio::test]
async fn the_api_git_and_the_model_all_go_through_a_proxy_with_a_private_authority() {
    let mut world = World::new().await;
    world.behind_a_proxy().await;
    let app = world.start("up").await;
    app.api.started().await.becomes("under_review").await;

    world.settings.remove("SSL_CERT_FILE");
    let (_, said) = world.run(&["doctor"]).await;
    json!(said).holds("FAIL  model").holds("FAIL  forge");
}
