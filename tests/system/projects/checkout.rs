//! A run's checkout is what `git clone` gives.

use crate::harness::*;

const ASK_GIT: &str = "git describe --tags; git log --format=%s; git blame --porcelain README.md | grep '^summary'; \
    echo shallow=$(git rev-parse --is-shallow-repository); git fsck --no-dangling && echo sound";

fn tag(world: &World, name: &str, commit: &str) {
    let person = [
        "-c",
        "user.name=Sample",
        "-c",
        "user.email=sample@example.com",
    ];
    world.git(
        REPO,
        &[&person[..], &["tag", "-a", "-m", name, name, commit]].concat(),
    );
}

#[tokio::test]
async fn git_gives_the_real_history_and_the_tags_as_they_are_now() {
    let (world, app) = World::up().await;
    let first = world.git(REPO, &["rev-parse", "main"]);
    tag(&world, "v1.0", "main");
    world.push("main", json!({ "a.txt": "a" })).await;
    world.push("main", json!({ "b.txt": "b" })).await;

    world
        .deliver(&app, &format!("{ASK_GIT}; git blame -l README.md"))
        .await;
    let printed = world.printed().await;
    printed
        .holds("v1.0-2-g")
        .holds("Change\nChange\nChange\n")
        .holds("shallow=false\nsound");
    printed.holds(&format!("^{}", &first[..39]));

    tag(&world, "v2.0", "main");
    world.git(REPO, &["tag", "--delete", "v1.0"]);
    world.deliver(&app, "git describe; git tag").await;
    assert_eq!(world.printed().await, "v2.0\nv2.0\n[exit status: 0]");
}

#[tokio::test]
async fn a_history_past_the_limit_gives_a_shallow_checkout_that_says_so() {
    let (world, app) = World::up_with(&[("PLANLOOP_MAX_HISTORY_MB", "1")]).await;
    world.push_from_shell("head -c 3000000 /dev/urandom > once.bin");
    world.push_from_shell("rm once.bin");

    let task = world.deliver(&app, ASK_GIT).await;
    world.printed().await.holds("shallow=true\nsound");
    let reason = "larger than the limit of 1 MB (PLANLOOP_MAX_HISTORY_MB)";
    world.assignment().await.holds(reason);
    task.log().await.holds(reason);
    assert!(
        !world
            .path("data/repos/test/repo.git/whole/history")
            .exists()
    );
}

#[tokio::test]
async fn planning_starts_from_one_commit_and_the_history_arrives_behind_it() {
    let (world, app) = World::up().await;
    let head = world.push("main", json!({ "a.txt": "a" })).await;
    app.api.planned().await;
    app.api.settled().await;

    let cached = world.path("data/repos/test/repo.git");
    assert_eq!(
        std::fs::read_to_string(cached.join("shallow"))
            .unwrap()
            .trim(),
        head
    );
    assert!(cached.join("whole/history/refs/pins").join(head).exists());
}

#[tokio::test]
async fn attributes_shape_the_files_and_the_diff_holds_only_the_edit() {
    let (world, app) = World::up().await;
    // This one was committed with CRLF before the attributes came, so git would change it at the first touch.
    world.push_from_shell(r"printf 'old\r\nstyle\r\n' > legacy.cmd");
    let attributes = "* text=auto\n*.bat text eol=crlf\n*.cmd text eol=crlf\nid.c ident\n\
        wide.txt working-tree-encoding=UTF-16LE-BOM\nhidden.txt export-ignore\nquiet.txt -diff\n";
    let files = json!({
        ".gitattributes": attributes, "build.bat": "one\ntwo\nthree\n", "id.c": "$Id$\nint a;\n",
        "wide.txt": "first\nsecond\n", "hidden.txt": "here\n", "quiet.txt": "q\n",
    });
    world.push("main", files).await;

    let script = r"od -An -c build.bat | tr -d ' \n'; head -c 6 id.c; od -An -tx1 -N4 wide.txt; cat hidden.txt
        touch *; printf 'one\r\n2\r\nthree\r\n' > build.bat; echo 'int b;' >> id.c; printf 't\0\n\0' >> wide.txt
        printf 'a\r\n' > typed.txt";
    let task = world.deliver(&app, script).await;
    world
        .printed()
        .await
        .holds(r"one\r\ntwo\r\nthree\r\n$Id: ")
        .holds("ff fe 66 00\nhere");

    assert_eq!(
        world.changes(&task).await,
        [
            "M build.bat",
            "M id.c",
            "A new.txt",
            "A typed.txt",
            "M wide.txt"
        ]
    );
    assert_eq!(world.file(&task, "build.bat").await, "one\n2\nthree\n");
    assert_eq!(world.file(&task, "id.c").await, "$Id$\nint a;\nint b;\n");
    assert_eq!(world.file(&task, "wide.txt").await, "first\nsecond\nt\n");
    assert_eq!(world.file(&task, "typed.txt").await, "a\n");
}

#[tokio::test]
async fn instructions_behind_a_link_or_an_import_reach_planner_and_implementer() {
    let (world, app) = World::up().await;
    let layouts = [
        "mkdir .claude; echo 'Use tabs. See @../docs/more.md.' > .claude/CLAUDE.md; ln -sf .claude/CLAUDE.md AGENTS.md
         mkdir docs; printf 'Test first. @../AGENTS.md @../../outside @/etc/passwd\\n```\\n@../greet.sh\\n```' > docs/more.md",
        "rm AGENTS.md; printf '@.claude/CLAUDE.md\\r\\n' > AGENTS.md",
    ];
    for layout in layouts {
        world.push_from_shell(layout);
        world.deliver(&app, "").await;
        let planner =
            world.standins.last_request("chat").await["messages"][2]["results"][0]["text"].clone();
        for told in [planner, world.assignment().await] {
            told.holds("Use tabs.").lacks("root:").lacks("Hello, $name");
            assert_eq!(told.text().matches("Test first.").count(), 1);
        }
    }
}
