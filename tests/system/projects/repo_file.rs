//! `.planloop.toml`: a repository describes its runs, but cannot empower itself.

use crate::{harness::*, planning::start, runs::bash};

async fn introduction(world: &World, chat: &Chat) -> Value {
    chat.tool(&world.standins, "start_planning", start(REPO), false)
        .await
}

#[tokio::test]
async fn it_gives_the_setup_variables_and_checks_and_the_operator_wins_key_by_key() {
    let mut world = World::new().await;
    let operators =
        "[\"test/*\"]\nverify = ['test -e $HOME/ready']\nenv = { B = 'the-operators-secret' }\n";
    std::fs::write(world.path("environments.toml"), operators).unwrap();
    world.set("PLANLOOP_ENVIRONMENTS", "environments.toml");
    let app = world.start("up").await;
    let own = "\u{FEFF}setup = '''\r\ncd ~\r\ntouch ready\r\n'''\r\nverify = ['false']\r\n\r\n[env]\r\nA = 'own'\r\nB = 'own'\r\n";
    world.describe(own).await;

    introduction(&world, &app.api.chat().await)
        .await
        .holds("touch ready")
        .holds("Variables: A, B.")
        .holds("Every task must pass");
    let replies = [bash("echo $A ${#B} | tee new.txt"), say("Done.")];
    let task = world
        .work(&app, &["new.txt"], &["test -e new.txt"], replies)
        .await;
    let proof = task.proof("passed").await;

    assert_eq!(world.file(&task, "new.txt").await, "own 20\n");
    assert_eq!(
        each(proof["commands"].list(), "command"),
        json!(["test -e new.txt", "test -e $HOME/ready"])
    );
    assert_eq!(
        task.progress().await["repository_verify"],
        json!(["test -e $HOME/ready"])
    );
    world.sql("SELECT t::text FROM tasks t").await[0].lacks("the-operators-secret");
}

#[tokio::test]
async fn a_wrong_one_is_named_when_planning_starts_and_in_the_task_and_none_of_it_applies() {
    let (world, app) = World::up().await;
    world
        .describe("setup = 'echo half applied'\n\nverify = 'sh test.sh'\n")
        .await;
    let fault = ".planloop.toml is not valid at line 3, key `verify`";

    let chat = app.api.chat().await;
    introduction(&world, &chat)
        .await
        .holds(fault)
        .lacks("half applied");
    chat.events_of("notice").await[0]["text"].holds(fault);

    let task = world
        .work(
            &app,
            &["new.txt"],
            &[],
            [bash("echo new > new.txt"), say("Done.")],
        )
        .await;
    task.becomes("failed").await["error"].holds(fault);
    assert_eq!(task.log().await, "");

    world.describe("setup = 'echo now applied'").await;
    task.act("retry").await;
    task.becomes("under_review").await;
    task.log().await.holds("now applied");
}

#[tokio::test]
async fn the_model_is_told_that_there_is_none_and_a_plan_can_add_or_mend_it() {
    let (world, app) = World::up().await;
    introduction(&world, &app.api.chat().await)
        .await
        .holds("has no .planloop.toml")
        .holds("offer a plan that adds one");

    world.describe("network = 'public'").await;
    let write = |content: &str| {
        call(
            "Write",
            json!({ "file_path": ".planloop.toml", "content": content }),
        )
    };
    let replies = [
        write("scope = 'never'\n"),
        say("Done."),
        write("setup = 'touch ~/early'\n"),
        say("Mended."),
    ];
    let task = world
        .work(&app, &[".planloop.toml"], &["! test -e ~/early"], replies)
        .await;

    // The proof still goes by the base branch's file.
    task.proof("passed").await;
    world
        .standins
        .last_assignment()
        .await
        .holds("line 1, key `scope`: use one of report, ask");
    assert_eq!(world.changes(&task).await, ["M .planloop.toml"]);
}

#[tokio::test]
async fn a_run_may_not_change_it_unless_the_plan_says_so() {
    let (world, app) = World::up().await;
    let replies = [
        bash("echo new > new.txt; echo 'verify = []' > .planloop.toml"),
        say("Done."),
    ];
    let task = world.work(&app, &["new.txt"], &[], replies).await;
    task.becomes("failed").await["error"]
        .holds("it changes `.planloop.toml`, which the approved plan does not name");
}

#[tokio::test]
async fn an_image_must_be_on_the_operators_list() {
    let (world, app) =
        World::up_with(&[("PLANLOOP_RUN_IMAGES", "node:22, example.com/team/*")]).await;
    for (image, is_allowed) in [
        ("node:22", true),
        ("example.com/team/rust:1", true),
        ("node:22-other", false),
    ] {
        world.describe(&format!("\nimage = '{image}'")).await;
        let told = introduction(&world, &app.api.chat().await).await;
        let refusal = format!("line 2, key `image`: {image} is not on the allow-list");
        assert_eq!(told.text().contains(&refusal), !is_allowed, "{told}");
    }
}

#[tokio::test]
async fn one_that_would_stop_every_task_is_not_pushed() {
    let (world, app) = World::up().await;
    let replies = [
        bash("echo 'image = \"node:22\"' > .planloop.toml"),
        say("Done."),
    ];
    let task = world.work(&app, &[".planloop.toml"], &[], replies).await;
    task.becomes("failed").await["error"]
        .holds("key `image`")
        .holds("Its work is kept");
}
