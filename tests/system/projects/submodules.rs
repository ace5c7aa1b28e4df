//! Submodules are fetched by a worker, within the allow-list, and never changed.

use wiremock::{Mock, MockServer, ResponseTemplate, matchers::any};

use crate::{harness::*, runs::bash};

/// Makes a repository on the forge, and returns its commit.
pub async fn library(world: &World, name: &str) -> String {
    let new = json!({ "name": name, "files": { "lib.txt": format!("from {name}\n") } });
    world.standins.forge("repos", new).await;
    world.git(name, &["rev-parse", "main"]).trim().into()
}

/// A script that adds a submodule to a checkout.
pub fn link(path: &str, url: &str, commit: &str) -> String {
    format!(
        "mkdir -p {path}; git update-index --add --cacheinfo 160000,{commit},{path}
         git config -f .gitmodules submodule.{path}.path {path}; git config -f .gitmodules submodule.{path}.url '{url}'\n"
    )
}

#[tokio::test]
async fn nested_and_relative_submodules_are_there_and_are_left_as_they_were() {
    let (world, app) = World::up().await;
    let inner = library(&world, "other/inner").await;
    library(&world, "test/outer").await;
    world.push_to(
        "test/outer",
        &link("inner", "../../other/inner.git", &inner),
    );
    let outer = world.git("test/outer", &["rev-parse", "main"]);
    let by_ssh = link("ssh", "git@github.com:other/inner.git", &inner);
    world.push_from_shell(&(link("vendor/outer", "../outer", outer.trim()) + &by_ssh));

    let check = "cat vendor/outer/lib.txt vendor/outer/inner/lib.txt ssh/lib.txt";
    let look = format!(
        "{check}; git submodule --quiet update --init --recursive && git status --short; echo new > new.txt"
    );
    let replies = [
        bash(&look),
        call("Grep", json!({ "pattern": "from other" })),
        say("Done."),
    ];
    let task = world.work(&app, &["new.txt"], &[check], replies).await;
    task.proof("passed").await;

    let results = world.standins.runner_results().await;
    results[0]["text"]
        .holds("from test/outer\nfrom other/inner\nfrom other/inner\n")
        .holds("[exit status: 0]")
        .lacks(" M ")
        .lacks("fatal");
    results[1]["text"].holds("vendor/outer/inner/lib.txt");
    assert_eq!(world.changes(&task).await, ["A new.txt"]);
}

#[tokio::test]
async fn one_that_cannot_be_had_is_named_and_no_other_host_gets_the_credential() {
    let named = MockServer::start().await;
    let unnamed = MockServer::builder().start().await;
    Mock::given(any())
        .respond_with(ResponseTemplate::new(401))
        .mount(&named)
        .await;
    let mirror = named.address().to_string();
    let settings = [
        ("PLANLOOP_ALLOWED_REPOS", "test/*"),
        ("PLANLOOP_RUN_PRIVATE_HOSTS", &mirror),
        ("PLANLOOP_RUN_NETWORK", "public"),
    ];
    let (world, app) = World::up_with(&settings).await;
    let secret = library(&world, "other/secret").await;
    library(&world, "test/lib").await;
    let on_disk = world
        .path("stand-ins/other/secret.git")
        .display()
        .to_string();
    let cases = [
        (
            "forbidden",
            "https://github.com/other/secret.git",
            "not on the allow-list",
        ),
        ("upwards", "../../other/secret", "not on the allow-list"),
        ("missing", "../nothing.git", "404"),
        ("rewritten", "../lib.git", "not our ref"),
        (
            "private",
            &format!("{}/a/b.git", named.uri()),
            "could not read Username",
        ),
        (
            "internal",
            &format!("https://{}/a/b.git", unnamed.address()),
            "not a public address",
        ),
        ("disk", &on_disk, "not that of a repository on a server"),
        (
            "file",
            &format!("file://{on_disk}"),
            "not that of a repository on a server",
        ),
    ];
    world.push_from_shell(
        &cases
            .iter()
            .map(|(path, url, _)| link(path, url, &secret))
            .collect::<String>(),
    );

    let task = world.deliver(&app, "cat */lib.txt").await;
    world.printed().await.lacks("from other/secret");
    for told in [task.log().await, world.assignment().await] {
        for (path, _, cause) in cases {
            let gap = told
                .text()
                .lines()
                .find(|line| line.contains(&format!("The submodule `{path}` is empty")));
            assert!(
                gap.is_some_and(|gap| gap.contains(cause)),
                "{path}: {gap:?}"
            );
        }
    }
    assert_eq!(world.changes(&task).await, ["A new.txt"]);
    let asked = named.received_requests().await.unwrap();
    assert!(
        !asked.is_empty()
            && asked
                .iter()
                .all(|request| !request.headers.contains_key("authorization"))
    );
    assert!(unnamed.received_requests().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_write_inside_one_is_told_at_once_and_is_in_the_report() {
    let (world, app) = World::up().await;
    let commit = library(&world, "test/lib").await;
    let links = ["edited", "committed", "built"]
        .map(|path| link(path, "../lib", &commit))
        .concat();
    world.push_from_shell(&(links + &link("empty", "../gone", &"1".repeat(40))));
    world.describe("setup = 'touch built/output.o'").await;

    let replies = [
        call(
            "Write",
            json!({ "file_path": "edited/lib.txt", "content": "mine\n" }),
        ),
        bash("echo new > new.txt"),
        bash("cd committed; echo mine > lib.txt; git commit -qam Mine; touch ../empty/file"),
        say("Done."),
    ];
    let task = world.work(&app, &["new.txt"], &[], replies).await;
    task.becomes("under_review").await;

    let results = world.standins.runner_results().await;
    results[0]["text"]
        .holds("the submodule `edited`")
        .holds("cannot be delivered");
    results[1]["text"].lacks("submodule");
    results[2]["text"].holds("the submodule `committed`, `empty`");
    world.pull().await["body"]
        .holds("Not delivered: changes inside the submodule `committed`, `edited`, `empty`.");
    assert_eq!(world.changes(&task).await, ["A new.txt"]);
}
