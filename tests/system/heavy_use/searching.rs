//! Grep over hard files, and with patterns as models write them.

use crate::{harness::*, planning::start};

async fn planning(world: &World, api: &Api) -> Chat {
    let chat = api.chat().await;
    chat.tool(&world.standins, "start_planning", start(REPO), false)
        .await;
    chat
}

const BUNDLES: &str = r#"
for name in a b; do
    { printf '©'; yes 'var x=f(y);' | head -n 800000 | tr -d '\n'; echo " apiKey in $name"; } > $name.js
done
"#;

#[tokio::test]
async fn a_search_of_huge_lines_finds_its_matches_and_a_hopeless_one_holds_nobody_up() {
    let (world, app) = World::up().await;
    let standins = &world.standins;
    world.push_from_shell(BUNDLES);
    let chat = planning(&world, &app.api).await;
    let around = json!({ "pattern": r".{0,100}\bapiKey\b.{0,100}" });
    chat.tool(standins, "Grep", around, false)
        .await
        .holds("a.js:1:")
        .holds("b.js:1:");

    let other = planning(&world, &world.member(&app, "other").await).await;
    let hopeless = ("Grep", json!({ "pattern": r"(.{0,40}[fxy]){40}\b[0-9]" }));
    // As many as one user may have at once. Had the other user to wait for one of them, all would have ended.
    standins
        .script("chat", [calls([(); 3].map(|()| hopeless.clone()))])
        .await;
    let seq = chat.send("Search hard").await;
    until("the searches", async || {
        chat.events(seq)
            .await
            .iter()
            .any(|event| event["type"] == "tool_call")
    })
    .await;

    let small = json!({ "pattern": "Hello", "path": "greet.sh" });
    other
        .tool(standins, "Grep", small.clone(), false)
        .await
        .holds("greet.sh:");
    let is_over = |event: &Value| event["type"] == "tool_result";
    assert!(
        !chat.events(seq).await.iter().any(is_over),
        "the first user's searches still run"
    );

    chat.post("stop", json!({})).await;
    assert_eq!(
        chat.turn_after(seq).await.last().unwrap()["reason"],
        "stopped"
    );
    chat.tool(standins, "Grep", small, false)
        .await
        .holds("greet.sh:");
}

#[tokio::test]
async fn a_glob_or_a_pattern_finds_what_ripgrep_finds_or_is_refused() {
    let (world, app) = World::up().await;
    let files = ["a.rs", "src/b.rs", "src/c.py", "vendor/d.js"];
    world
        .push(
            "main",
            files
                .into_iter()
                .map(|path| (path, "needle\nnext\n"))
                .collect(),
        )
        .await;
    let chat = planning(&world, &app.api).await;

    let found = [
        ("!*.rs", "src/c.py:1:needle\nvendor/d.js:1:needle\n"),
        ("!src/", "a.rs:1:needle\nvendor/d.js:1:needle\n"),
        ("*.{py,js}", "src/c.py:1:needle\nvendor/d.js:1:needle\n"),
    ];
    for (glob, expected) in found {
        let search = json!({ "pattern": "needle", "glob": glob });
        assert_eq!(
            chat.tool(&world.standins, "Grep", search, false).await,
            expected
        );
    }
    let refused = [
        (
            json!({ "pattern": "needle", "glob": "*.py,*.js" }),
            "*.{py,js}",
        ),
        (json!({ "pattern": r"needle\nnext" }), "one line at a time"),
        (json!({ "pattern": "needle\nnext" }), "one line at a time"),
    ];
    for (search, cause) in refused {
        chat.tool(&world.standins, "Grep", search, true)
            .await
            .holds(cause);
    }
}
