//! LFS content is in the checkout, and what a run adds to it is pushed as LFS.

use sha2::{Digest, Sha256};

use super::submodules::{library, link};
use crate::{harness::*, runs::bash};

fn oid(content: &str) -> String {
    hex::encode(Sha256::digest(content))
}

fn pointer(content: &str) -> String {
    format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize {}\n",
        oid(content),
        content.len()
    )
}

fn on_forge(world: &World, content: &str) -> std::path::PathBuf {
    world.path(&format!("stand-ins/{REPO}.git/lfs/{}", oid(content)))
}

async fn with_lfs_files() -> (World, App) {
    let (world, app) = World::up().await;
    let files = json!({
        ".gitattributes": "*.csv filter=lfs diff=lfs merge=lfs -text\n*.bin filter=lfs -diff\n",
        "kept.csv": pointer("kept\n"), "old.csv": pointer("old\n"), "lost.csv": pointer("lost\n"),
        "forged.csv": pointer("real\n"), "plain.csv": "committed without LFS\n", "raw.bin": "\u{0}\u{1}",
    });
    world.push("main", files).await;
    std::fs::create_dir(on_forge(&world, "").parent().unwrap()).unwrap();
    for (name, content) in [
        ("kept\n", "kept\n"),
        ("old\n", "old\n"),
        ("real\n", "fake\n"),
    ] {
        std::fs::write(on_forge(&world, name), content).unwrap();
    }
    (world, app)
}

#[tokio::test]
async fn content_is_there_and_a_changed_file_is_a_pointer_with_its_content_uploaded() {
    let (world, app) = with_lfs_files().await;
    let script = "cat kept.csv lost.csv forged.csv; touch *.csv; git status --short -- kept.csv; echo more >> old.csv
        mkdir data; echo rows > data/rows.csv; echo bytes > data/raw.bin; cp kept.csv copy.csv; echo now LFS > raw.bin";
    let verify = "grep kept kept.csv && grep rows data/rows.csv";
    let task = world
        .work(
            &app,
            &["data/rows.csv"],
            &[verify],
            [bash(script), say("Done.")],
        )
        .await;
    task.proof("passed").await;

    let missing = pointer("lost\n") + &pointer("real\n");
    assert_eq!(
        world.printed().await,
        format!("kept\n{missing}[exit status: 0]")
    );
    for told in [task.log().await, world.assignment().await] {
        told.holds("The LFS content of `lost.csv` is missing")
            .holds("Object does not exist");
        told.holds("The LFS content of `forged.csv` is missing")
            .holds("other content than the pointer names");
    }
    assert_eq!(
        world.changes(&task).await,
        [
            "A copy.csv",
            "A data/raw.bin",
            "A data/rows.csv",
            "M old.csv",
            "M raw.bin"
        ]
    );
    for (path, content) in [
        ("data/rows.csv", "rows\n"),
        ("data/raw.bin", "bytes\n"),
        ("old.csv", "old\nmore\n"),
        ("raw.bin", "now LFS\n"),
    ] {
        assert_eq!(world.file(&task, path).await, pointer(content));
        assert_eq!(
            std::fs::read_to_string(on_forge(&world, content)).unwrap(),
            content
        );
    }
    assert_eq!(world.sql("SELECT count(*) FROM lfs_objects").await, [0]);
}

#[tokio::test]
async fn new_content_outlives_a_question_and_a_server_that_refuses_it() {
    let (world, app) = with_lfs_files().await;
    world.expect_trouble_with("deliver_run");
    let replies = [
        bash("echo rows > rows.csv"),
        call("ask_user", json!({ "question": "Go on?" })),
        bash("cat rows.csv"),
        say("Done."),
    ];
    let task = world.work(&app, &["rows.csv"], &[], replies).await;
    task.becomes("waiting_input").await;
    world.standins.refuse("POST", "/objects/batch", 403).await;
    task.tell("answer", "Yes").await;

    task.becomes("failed").await["error"]
        .holds("The LFS server refused: 403")
        .holds("The work is kept");
    assert_eq!(world.printed().await, "rows\n[exit status: 0]");
    assert_eq!(world.git(REPO, &["branch", "--list", "planloop/*"]), "");

    world.standins.clear_faults().await;
    task.act("retry").await;
    task.becomes("under_review").await;
    assert!(on_forge(&world, "rows\n").exists());
}

#[tokio::test]
async fn a_file_copied_out_of_a_submodule_is_uploaded_to_the_outer_repository() {
    let (world, app) = with_lfs_files().await;
    library(&world, "test/lib").await;
    let files = json!({ ".gitattributes": "*.csv filter=lfs\n", "inner.csv": pointer("inner\n") });
    let commit = world
        .standins
        .forge(
            "commit",
            json!({ "repo": "test/lib", "branch": "main", "files": files }),
        )
        .await;
    let store = world.path("stand-ins/test/lib.git/lfs");
    std::fs::create_dir(&store).unwrap();
    std::fs::write(store.join(oid("inner\n")), "inner\n").unwrap();
    world.push_from_shell(&link("lib", "../lib", commit["commit"].text()));

    world.deliver(&app, "cp lib/inner.csv .").await;
    assert_eq!(
        std::fs::read_to_string(on_forge(&world, "inner\n")).unwrap(),
        "inner\n"
    );
}
