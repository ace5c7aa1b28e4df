//! What a repository asks of its pull requests, its commits and the files of each folder.

use super::{times, told};
use crate::{
    harness::*,
    planning::{plan, start},
    runs::bash,
};

const TEMPLATE: &str =
    "<!-- Be brief. -->\r\n## Checklist\r\n\r\n- [ ] Tests pass\r\n\r\nAsk @octocat.\r\n";

#[tokio::test]
async fn the_template_is_filled_and_titles_and_messages_take_the_repositorys_form() {
    let (world, app) = World::up().await;
    let rules = r#"
        commit_message = "feat: {subject}\n\nRefs: #{issue}\nSigned-off-by: {author}"
        pull_title = "[#{issue}] {title}"
    "#;
    let files = json!({ ".planloop.toml": rules, ".github/PULL_REQUEST_TEMPLATE.md": TEMPLATE });
    world.push("main", files).await;
    let task = app.api.started().await;
    task.becomes("under_review").await;
    let branch = task.branch().await;

    told(&world.standins.last_request("runner").await).holds("<template>\n<!-- Be brief. -->");
    let pull = world.pull().await;
    assert_eq!(pull["title"], "[#1] Add a --shout option");
    let (ours, theirs) = pull["body"].text().split_once("## Checklist").unwrap();
    json!(ours)
        .holds("Closes #1")
        .holds("## Plan and diff")
        .holds("I added `--shout`");
    json!(theirs)
        .holds("- [x] Tests pass")
        .lacks("Ask @octocat");
    pull["body"].lacks("Be brief").lacks("pull_request>");
    task.runs(1).await[0]["summary"].lacks("Checklist");
    let author = world.git(REPO, &["log", "-1", "--format=%an <%ae>", &branch]);
    let message = |commit: &str| world.git(REPO, &["log", "-1", "--format=%B", commit]);
    assert_eq!(
        message(&branch).trim(),
        format!(
            "feat: Add a --shout option\n\nRefs: #1\nSigned-off-by: {}\n\
             Requested-by: admin (planloop user)\nApproved-by: admin (planloop user)",
            author.trim()
        )
    );

    // A mirror that is under way would write over the edit.
    task.proof("passed").await;
    let open = "SELECT id FROM jobs WHERE kind = 'mirror_task' AND state <> 'done'";
    until("the mirror", async || world.sql(open).await.is_empty()).await;

    // What a reviewer writes into the template outlasts planloop's later edits.
    let edited = pull["body"]
        .text()
        .replace("Tests pass", "Tests pass, and I ran them");
    world.set_description("pulls/2", &edited).await;
    task.tell("follow-up", "Say it in the notes.").await;
    task.runs(2).await;
    world.push("main", json!({ "later.txt": "later\n" })).await;
    task.when("branch_state", "behind").await;
    task.act("update").await;
    task.when("branch_state", "current").await;
    for commit in [branch.clone(), format!("{branch}^")] {
        assert!(
            message(&commit).starts_with("feat: "),
            "{}",
            message(&commit)
        );
    }
    until("the new report", async || {
        world.pull().await["body"].text().contains("NOTES.md")
    })
    .await;
    app.api.idle().await;
    let body = world.pull().await["body"].clone();
    body.holds("and I ran them").holds("NOTES.md");
    assert_eq!(times(&body, "## Checklist"), 1);
}

#[tokio::test]
async fn each_folders_instructions_come_once_with_its_files_and_an_unfilled_template_stays_bare() {
    let (world, app) = World::up().await;
    let standins = &world.standins;
    let files = json!({
        "apps/AGENTS.md": "Rule of all apps.", "apps/web/AGENTS.md": "Rule of the web app.",
        "apps/web/src/page.txt": "page\n", "apps/web/src/menu.txt": "menu\n",
        "apps/api/AGENTS.md": "Rule of the API.", "apps/api/route.txt": "route\n",
        "tools/AGENTS.md": "Rule of the tools.", "tools/tool.txt": "tool\n",
        "docs/pull_request_template.md": TEMPLATE,
    });
    world.push("main", files).await;
    let read = |path: &str| ("Read", json!({ "file_path": path }));
    let rules = |request: &Value| {
        let text = told(request);
        ["all apps", "the web app", "the API", "the tools"]
            .map(|place| times(&text, &format!("Rule of {place}.")))
    };

    let chat = app.api.chat().await;
    chat.tool(standins, "start_planning", start(REPO), false)
        .await;
    let both = calls([read("apps/web/src/page.txt"), read("apps/web/src/menu.txt")]);
    chat.results(standins, "Read them.", both).await;
    chat.results(standins, "Again.", calls([read("apps/web/src/page.txt")]))
        .await;
    let request = standins.last_request("chat").await;
    assert_eq!(rules(&request), [1, 1, 0, 0]);
    let text = told(&request);
    text.holds("<repository_file path=\"apps/web/AGENTS.md\">");
    assert!(text.text().find("Rule of all apps") < text.text().find("Rule of the web app"));

    let planned = json!([{ "path": "apps/web/src/new.txt", "action": "create" }]);
    chat.tool(standins, "propose_plan", plan(planned, json!([])), false)
        .await;
    let replies = [
        calls([read("apps/api/route.txt"), read("apps/web/src/page.txt")]),
        bash("echo new > apps/web/src/new.txt"),
        say("Done."),
    ];
    standins.script("runner", replies).await;
    chat.start().await.becomes("under_review").await;
    let requests = standins.requests("runner").await;
    assert_eq!(rules(&requests[0]), [1, 1, 0, 0]);
    assert_eq!(rules(requests.last().unwrap()), [1, 1, 1, 0]);
    world.pull().await["body"].holds("- [ ] Tests pass");
}
