//! All of the implementer's work is delivered, and nothing else.

use crate::{harness::*, runs::bash};

#[tokio::test]
async fn an_ignored_file_is_delivered_if_it_is_planned_or_tracked_and_otherwise_named() {
    let (world, app) = World::up().await;
    world
        .push(
            "main",
            json!({ ".gitignore": "lib/\n*.gen\n", "table.gen": "old\n" }),
        )
        .await;
    let replies = [
        bash(
            "mkdir -p src/lib; echo words > src/lib/words.py; echo junk > src/lib/junk.pyc; echo new > table.gen",
        ),
        call(
            "Write",
            json!({ "file_path": "src/lib/extra.py", "content": "extra\n" }),
        ),
        say("Done."),
    ];
    let task = world.work(&app, &["src/lib/words.py"], &[], replies).await;
    task.becomes("under_review").await;
    assert_eq!(
        world.changes(&task).await,
        ["A src/lib/words.py", "M table.gen"]
    );
    world.pull().await["body"]
        .holds("as git ignores them and the plan does not name them: `src/lib/extra.py`.");
}

#[tokio::test]
async fn no_lock_inner_repository_or_refused_path_costs_the_rest() {
    let (world, app) = World::up().await;
    let script = "touch .git/index.lock; git init -q scratch; echo a > scratch/a; git init -q empty
        git init -q made; (cd made; echo a > a; git add a; git -c user.name=a -c user.email=a@b commit -qm a)
        mkdir odd; echo a > 'odd/git~1'; echo a > odd/fine; echo a > unreadable; chmod 0 unreadable
        mkfifo pipe; rm greet.sh; mkfifo greet.sh; printf a > $'caf\\xe9'; echo more >> README.md";
    let task = world.deliver(&app, script).await;

    assert_eq!(
        world.changes(&task).await,
        ["M README.md", r#"A "caf\351""#, "A new.txt", "A odd/fine"]
    );
    let body = world.pull().await["body"].clone();
    body.holds("as git repositories of their own: `empty/`, `made/`, `scratch/`.");
    body.holds("as git refuses them: `greet.sh`, `odd/git~1`, `unreadable`.");
}

#[tokio::test]
async fn modes_links_letter_case_and_changes_of_kind_are_delivered_as_such() {
    let (world, app) = World::up().await;
    world
        .push(
            "main",
            json!({ "notes": "a file\n", "docs/a.md": "a\n", "old/b.md": "b\n" }),
        )
        .await;
    let script = "chmod +x greet.sh; ln -s greet.sh hello; mv README.md Readme.md; rm notes; mkdir notes; echo a > notes/a
        rm -r docs; echo now a file > docs; mv old moved; ln -s moved old";
    let task = world.deliver(&app, script).await;

    let tree = world.git(
        REPO,
        &[
            "ls-tree",
            "-r",
            "--format=%(objectmode) %(path)",
            &task.branch().await,
        ],
    );
    let expected = [
        "100644 AGENTS.md",
        "100644 Readme.md",
        "100644 docs",
        "100755 greet.sh",
        "120000 hello",
        "100644 moved/b.md",
        "100644 new.txt",
        "100644 notes/a",
        "120000 old",
        "100644 test.sh",
    ];
    assert_eq!(tree.lines().collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn the_files_as_they_stand_are_delivered_whatever_was_done_with_git() {
    let (world, app) = World::up().await;
    let script = "set -e; git add new.txt; git commit -qm Mine; git switch -qc other; echo b > b.txt; git add b.txt
        git commit -qm Other; echo stashed >> README.md; git stash -q; echo c > c.txt; echo c.txt > .git/info/exclude
        git update-index --assume-unchanged test.sh; echo '# more' >> test.sh; git gc -q --prune=now; rm -rf .git";
    let task = world.deliver(&app, script).await;
    world.printed().await.holds("[exit status: 0]");
    assert_eq!(
        world.changes(&task).await,
        ["A b.txt", "A c.txt", "A new.txt", "M test.sh"]
    );
    assert_eq!(
        world.git(
            REPO,
            &[
                "rev-list",
                "--count",
                &format!("main..{}", task.branch().await)
            ]
        ),
        "1\n"
    );
}

#[tokio::test]
async fn nothing_that_the_setup_leaves_is_delivered_and_its_hooks_stay_inside() {
    let (world, app) = World::up().await;
    let lines = "1\n2\n3\n4\n5\n6\n7\n8\n";
    world.push("main", json!({ "deps.lock": lines, "both.lock": lines, "clash.lock": lines, "stale.txt": "a\n" })).await;
    let escaped = world.path("a-hook-ran");
    let setup = format!(
        "sed -i 1s/1/setup/ *.lock; rm stale.txt; mkdir venv; echo a > venv/a; echo a > server.log; echo a > config.ini
         for hook in pre-commit pre-push post-index-change reference-transaction; do
             printf '#!/bin/sh\\ntouch hooked {}' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done",
        escaped.display()
    );
    world.describe(&format!("setup = '''\n{setup}'''")).await;

    let replies = [
        bash(
            "sed -i s/8/model/ both.lock; sed -i s/setup/model/ clash.lock; echo b >> server.log; echo b > venv/b",
        ),
        call(
            "Write",
            json!({ "file_path": "config.ini", "content": "mine\n" }),
        ),
        call("ask_user", json!({ "question": "Go on?" })),
        bash("echo new > new.txt; touch venv/c"),
        say("Done."),
    ];
    let task = world.work(&app, &["new.txt"], &[], replies).await;
    task.becomes("waiting_input").await;
    task.tell("answer", "Yes").await;
    task.proof("passed").await;

    assert_eq!(
        world.changes(&task).await,
        ["M both.lock", "M clash.lock", "A config.ini", "A new.txt"]
    );
    assert_eq!(
        world.file(&task, "both.lock").await,
        lines.replace('8', "model")
    );
    assert_eq!(
        world.file(&task, "clash.lock").await,
        lines.replace('1', "model")
    );
    assert_eq!(world.file(&task, "config.ini").await, "mine\n");
    world.pull().await["body"].holds("folders that the set-up made: `venv`");
    assert!(!escaped.exists());
}

#[tokio::test]
async fn what_verify_leaves_is_not_delivered_even_when_the_work_goes_back_to_the_model() {
    let (world, app) = World::up().await;
    let verify = "mkdir -p htmlcov; date > htmlcov/index; date > coverage.xml; date >> README.md; rm greet.sh; grep right new.txt";
    let replies = [
        bash("echo wrong > new.txt"),
        say("Done."),
        bash("echo right > new.txt"),
        say("Mended."),
    ];
    let task = world.work(&app, &["new.txt"], &[verify], replies).await;
    task.proof("passed").await;
    assert_eq!(world.changes(&task).await, ["A new.txt"]);
    assert_eq!(world.file(&task, "new.txt").await, "right\n");
}

#[tokio::test]
async fn the_model_can_have_a_lock_file_delivered_that_the_setup_has_brought_up_to_date() {
    let (world, app) = World::up().await;
    world
        .push(
            "main",
            json!({ "deps": "a\nb\n", "deps.lock": "a\n", ".gitignore": "*.gen\n" }),
        )
        .await;
    world
        .describe("setup = 'cp deps deps.lock; chmod +x README.md; touch table.gen'")
        .await;
    let deliver = |path: &str| ("deliver_file", json!({ "file_path": path }));
    let replies = [
        calls([
            deliver("deps.lock"),
            deliver("table.gen"),
            deliver("absent"),
        ]),
        bash("echo more >> README.md"),
        say("Done."),
    ];
    let task = world.work(&app, &["new.txt"], &[], replies).await;
    task.becomes("under_review").await;

    world
        .assignment()
        .await
        .holds("as the set-up changed them: `README.md`, `deps.lock`.");
    assert_eq!(
        each(&world.standins.runner_results().await[..3], "is_error"),
        json!([false, false, true])
    );
    assert_eq!(
        world.changes(&task).await,
        ["M README.md", "M deps.lock", "A table.gen"]
    );
    assert!(
        world
            .git(REPO, &["ls-tree", &task.branch().await, "README.md"])
            .starts_with("100644")
    );
}

#[tokio::test]
async fn an_edit_of_gitignore_does_not_deliver_what_the_setup_built() {
    let (world, app) = World::up().await;
    world
        .push("main", json!({ ".gitignore": "lib/\n*.log\n" }))
        .await;
    world
        .describe("setup = 'mkdir -p pkg/lib; touch pkg/lib/built.js build.log'")
        .await;
    let task = world
        .deliver(
            &app,
            "echo /lib/ > .gitignore; mkdir -p src/lib; touch src/lib/words.py",
        )
        .await;
    assert_eq!(
        world.changes(&task).await,
        ["M .gitignore", "A new.txt", "A src/lib/words.py"]
    );
}
