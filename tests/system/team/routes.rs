//! Every route against every role. `ROUTES` gives each route its rule, and a table says what that means for each role.

use std::collections::BTreeSet;

use reqwest::Method;

use super::submission;
use crate::{harness::*, planning::plan_verified_by};

/// In the order in which they are called. Whoever is let in gets a success, a 409, or the code in the last column.
const ROUTES: &str = "
    GET    /healthz                                              public
    GET    /readyz                                               public
    GET    /sign-in                                              public
    GET    /metrics                                              admin
    POST   /mcp                                                  tools
    POST   /webhooks/forge                                       machine
    GET    /runner/v1/brief                                      machine
    GET    /runner/v1/snapshot                                   machine
    GET    /runner/v1/checkout                                   machine
    GET    /runner/v1/lfs/{oid}                                  machine
    PUT    /runner/v1/lfs/{oid}                                  machine
    GET    /runner/v1/cache                                      machine
    PUT    /runner/v1/cache                                      machine
    PUT    /runner/v1/checkpoint                                 machine
    POST   /runner/v1/model                                      machine
    POST   /runner/v1/relay/v1/{path:.*}                         machine
    POST   /runner/v1/tools/{name}                               machine
    POST   /runner/v1/log                                        machine
    POST   /runner/v1/steering                                   machine
    GET    /runner/v1/attachments/{id}                           machine
    PUT    /runner/v1/result                                     machine
    GET    /api/v1/unknown                                       user       not_found
    GET    /api/v1/sign-in/providers                             public
    POST   /api/v1/sign-in/{provider}/start                      public
    POST   /api/v1/sign-in/{provider}/finish                     public     sign_in_expired
    POST   /api/v1/sign-in                                       user
    POST   /api/v1/sign-out                                      user
    GET    /api/v1/openapi.json                                  user
    GET    /api/v1/me                                            user
    POST   /api/v1/me/accounts/{provider}                        user       sign_in_expired
    DELETE /api/v1/me/accounts/{provider}                        user       not_found
    PUT    /api/v1/me/forge-login                                user
    GET    /api/v1/me/notifications                              user
    PUT    /api/v1/me/notifications                              user
    POST   /api/v1/me/notifications/test                         user       not_found
    GET    /api/v1/me/tokens                                     user
    POST   /api/v1/me/tokens                                     user
    PATCH  /api/v1/me/tokens/{id}                                private
    DELETE /api/v1/me/tokens/{id}                                private
    GET    /api/v1/users                                         user
    GET    /api/v1/agents                                        user
    GET    /api/v1/usage                                         user
    GET    /api/v1/outcomes                                      user
    GET    /api/v1/repos                                         user
    GET    /api/v1/inbox                                         user
    POST   /api/v1/inbox/read                                    user
    GET    /api/v1/tasks                                         user
    GET    /api/v1/conversations                                 user
    POST   /api/v1/conversations                                 user
    POST   /api/v1/tools/list_tasks                              tools
    POST   /api/v1/tools/get_task                                own_tools
    POST   /api/v1/tools/{name}                                  checklist  not_found
    POST   /api/v1/tools/submit_plan                             plan
    GET    /api/v1/admin/audit                                   admin
    GET    /api/v1/admin/audit/export                            admin
    GET    /api/v1/admin/checks                                  admin
    DELETE /api/v1/admin/workers/{id}                            admin      not_found
    GET    /api/v1/admin/jobs                                    admin
    GET    /api/v1/admin/jobs/{id}                               admin
    POST   /api/v1/admin/jobs/{id}/retry                         admin
    POST   /api/v1/admin/jobs/{id}/discard                       admin
    GET    /api/v1/admin/queues                                  admin
    GET    /api/v1/admin/queues/history                          admin
    POST   /api/v1/admin/queues/{queue}/pause                    admin
    POST   /api/v1/admin/queues/{queue}/resume                   admin
    GET    /api/v1/admin/users                                   admin
    POST   /api/v1/admin/users                                   admin
    PATCH  /api/v1/admin/users/{user}                            admin
    POST   /api/v1/admin/users/{user}/invitation                 admin
    GET    /api/v1/admin/warm-caches                             admin
    DELETE /api/v1/admin/warm-caches                             admin
    GET    /api/v1/admin/workers                                 admin
    GET    /api/v1/conversations/{id}                            see
    GET    /api/v1/conversations/{id}/events                     see
    GET    /api/v1/conversations/{id}/ws                         see
    GET    /api/v1/conversations/{id}/sessions                   see
    GET    /api/v1/conversations/{id}/usage                      see
    GET    /api/v1/conversations/{id}/members                    see
    GET    /api/v1/conversations/{id}/attachments/{attachment}   see
    GET    /api/v1/sessions/{id}                                 see
    GET    /api/v1/sessions/{id}/revisions/{revision}            see
    GET    /api/v1/sessions/{id}/diff                            see
    GET    /api/v1/sessions/{id}/file                            see
    GET    /api/v1/tasks/{id}                                    see
    GET    /api/v1/tasks/{id}/progress                           see
    GET    /api/v1/tasks/{id}/log                                see
    GET    /api/v1/tasks/{id}/diff                               see
    PATCH  /api/v1/conversations/{id}                            own
    POST   /api/v1/conversations/{id}/attachments                own
    DELETE /api/v1/conversations/{id}/attachments/{attachment}   own
    PUT    /api/v1/conversations/{id}/members/{user}             own
    DELETE /api/v1/conversations/{id}/members/{user}             tidy
    POST   /api/v1/conversations/{id}/retry                      own
    POST   /api/v1/sessions/{id}/revisions                       own
    POST   /api/v1/sessions/{id}/comments                        comment
    POST   /api/v1/conversations/{id}/messages                   own
    POST   /api/v1/conversations/{id}/stop                       own
    POST   /api/v1/conversations/{id}/compact                    own
    POST   /api/v1/sessions/{id}/approve                         approve
    POST   /api/v1/sessions/{id}/cancel                          own
    PUT    /api/v1/tasks/{id}/verify                             direct
    POST   /api/v1/tasks/{id}/start                              direct
    POST   /api/v1/tasks/{id}/steer                              direct
    POST   /api/v1/tasks/{id}/answer                             direct
    POST   /api/v1/tasks/{id}/follow-up                          direct
    POST   /api/v1/tasks/{id}/retry                              direct
    POST   /api/v1/tasks/{id}/prove                              direct
    POST   /api/v1/tasks/{id}/update                             direct
    POST   /api/v1/tasks/{id}/merge                              direct
    POST   /api/v1/tasks/{id}/discard                            own
    POST   /api/v1/tasks/{id}/cancel                             halt
    DELETE /api/v1/conversations/{id}                            tidy
";

/// `mcp` is a token of the owner's. `disabled` is an admin and a reviewer. `admin` is no member.
const SHARED: &str = "
    rule       nobody  guesser  disabled  mcp  stranger  admin  viewer  reviewer  owner
    public     yes     yes      yes       yes  yes       yes    yes     yes       yes
    machine    401     401      401       401  401       401    401     401       401
    user       401     401      401       mcp  yes       yes    yes     yes       yes
    private    401     401      401       mcp  404       404    404     404       yes
    admin      401     401      401       mcp  admin     yes    admin   admin     admin
    tools      401     401      401       yes  yes       yes    yes     yes       yes
    checklist  401     401      401       yes  yes       yes    yes     yes       yes
    own_tools  401     401      401       yes  404       404    404     404       yes
    plan       401     401      401       yes  yes       yes    yes     yes       yes
    see        401     401      401       mcp  404       404    yes     yes       yes
    comment    401     401      401       mcp  404       404    viewer  yes       yes
    approve    401     401      401       mcp  404       404    viewer  yes       yes
    direct     401     401      401       mcp  404       404    owner   owner     yes
    own        401     401      401       mcp  404       404    owner   owner     yes
    halt       401     401      401       mcp  404       404    owner   owner     yes
    tidy       401     401      401       mcp  404       404    owner   owner     yes
";

/// A role is a seat and what the forge allows: `r` is a reviewer, and `o` an owner. `stranger` and `viewer` may write.
const BY_THE_FORGE: &str = "
    rule       admin  stranger  viewer  r-unlinked  r-none  r-read  r-write  o-unlinked  o-none  o-read  o-write
    public     yes    yes       yes     yes         yes     yes     yes      yes         yes     yes     yes
    machine    401    401       401     401         401     401     401      401         401     401     401
    user       yes    yes       yes     yes         yes     yes     yes      yes         yes     yes     yes
    private    404    404       404     404         404     404     404      yes         yes     yes     yes
    admin      yes    admin     admin   admin       admin   admin   admin    admin       admin   admin   admin
    tools      yes    yes       yes     yes         yes     yes     yes      yes         yes     yes     yes
    checklist  yes    yes       yes     yes         yes     yes     yes      link        repo    yes     yes
    own_tools  404    404       404     404         404     404     404      link        repo    yes     yes
    plan       link   yes       yes     link        repo    yes     yes      link        repo    yes     yes
    see        404    404       yes     link        404     yes     yes      link        repo    yes     yes
    comment    404    404       viewer  link        404     yes     yes      link        repo    yes     yes
    approve    404    404       viewer  link        404     repo    yes      link        repo    repo    yes
    direct     404    404       viewer  link        404     repo    yes      link        repo    repo    yes
    own        404    404       owner   link        404     owner   owner    link        repo    yes     yes
    halt       404    404       owner   link        404     owner   owner    yes         yes     yes     yes
    tidy       404    404       owner   owner       owner   owner   owner    yes         yes     yes     yes
";

const WEBHOOK: (&str, &str) = ("PLANLOOP_WEBHOOK_SECRET", "a-secret");

fn rows(table: &'static str) -> Vec<Vec<&'static str>> {
    let lines = table.trim().lines();
    lines
        .map(|line| line.split_whitespace().collect())
        .collect()
}

fn cell(table: &'static str, rule: &str, role: &str) -> &'static str {
    let rows = rows(table);
    let column = rows[0].iter().position(|name| *name == role).unwrap();
    rows.iter().find(|row| row[0] == rule).unwrap()[column]
}

/// An answer as the tables write it.
fn as_cell(status: u16, code: &str) -> String {
    match (status, code) {
        (101 | 200..=204 | 409, _) => "yes".into(),
        (401, _) | (404, "not_found") => status.to_string(),
        (403, "mcp_only") => "mcp".into(),
        (403, "admin_only") => "admin".into(),
        (403, "owner_only") => "owner".into(),
        (403, "viewer_only") => "viewer".into(),
        (403, "forge_not_linked") => "link".into(),
        (403, "repository_access") => "repo".into(),
        _ => format!("{status} {code}"),
    }
}

/// What the routes are aimed at: a conversation with a task that can start, and a second plan that waits.
struct Belongings {
    chat: Chat,
    task: String,
    session: String,
    attachment: String,
    token: String,
    job: String,
}

impl Belongings {
    async fn of(owner: &Api, world: &World, app: &App) -> Self {
        let chat = world.planned_by(owner).await;
        let task = chat.approve().await.id;
        app.api.idle().await;

        let start = json!({ "repo_url": REPO, "task_description": "shout again" });
        let plan = plan_verified_by(&["echo shout"]);
        let reply = calls([("start_planning", start), ("propose_plan", plan)]);
        chat.results(&world.standins, "Once more.", reply).await;
        let session = chat.session().await;
        assert_eq!(session["phase"], "planning");

        let attachment = chat.post("attachments?name=shout.txt", json!("shout"));
        let token = owner.post("/me/tokens", json!({ "name": "spare", "kind": "api" }));
        let id = |record: &Value| record["id"].text().to_owned();
        Self {
            task,
            session: id(&session),
            attachment: id(&attachment.await),
            token: id(&token.await),
            job: id(&app.api.items("/admin/jobs?state=done").await[0]),
            chat,
        }
    }

    fn path(&self, template: &str) -> String {
        let oid = "0".repeat(64);
        let parameters = [
            ("conversations/{id}", self.chat.id()),
            ("sessions/{id}", &self.session),
            ("tasks/{id}", &self.task),
            ("tokens/{id}", &self.token),
            ("jobs/{id}", &self.job),
            ("workers/{id}", &self.job),
            ("attachments/{id}", &self.attachment),
            ("attachments/{attachment}", &self.attachment),
            ("revisions/{revision}", "1"),
            ("queues/{queue}", "summaries"),
            ("tools/{name}", "get_plan_status"),
            ("members/{user}", "bystander"),
            ("users/{user}", "bystander"),
            ("sign-in/{provider}", "forge"),
            ("accounts/{provider}", "oidc"),
            ("lfs/{oid}", &oid),
            ("v1/{path:.*}", "messages"),
        ];
        let mut path = template.to_owned();
        for (place, value) in parameters {
            let (kind, _) = place.split_once('/').unwrap();
            path = path.replace(place, &format!("{kind}/{value}"));
        }
        assert!(!path.contains('{'), "{template} has an unknown parameter");
        let query = match template.rsplit('/').next() {
            Some("diff") => "?from=1&to=1",
            Some("file") => "?path=greet.sh",
            Some("attachments") => "?name=note.txt",
            _ => "",
        };
        path + query
    }

    /// Valid, so that nothing is turned away for its form alone.
    fn body(&self, template: &str, caller: &Api) -> Value {
        match template.trim_start_matches("/api/v1") {
            "/mcp" => json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" }),
            "/admin/users" => json!({ "name": "newcomer" }),
            "/admin/users/{user}" => json!({ "daily_tokens": 5 }),
            "/me/notifications/test" | "/tools/list_tasks" => json!({}),
            "/tools/get_task" => json!({ "task_id": self.task }),
            "/tools/{name}" => json!({ "conversation_id": self.task }),
            "/tools/submit_plan" => submission(REPO),
            _ => json!({
                "text": "Hi", "client_id": uuid::Uuid::new_v4(), "title": "T", "step": 1, "ids": [self.session],
                "revision": 1, "base_revision": 1, "plan": plan_verified_by(&["true"]), "commands": ["true"],
                "commit": "0123456789abcdef", "token": caller.token, "code": "c", "state": "s",
                "name": "another", "kind": "api", "role": "viewer", "targets": [],
            }),
        }
    }
}

struct Role<'a> {
    name: &'static str,
    api: Api,
    aims_at: &'a Belongings,
}

impl Role<'_> {
    async fn call(&self, method: &str, template: &str) -> (u16, String) {
        let url = format!("{}{}", self.api.url, self.aims_at.path(template));
        let mut request = self.api.http.request(method.parse().unwrap(), url);
        if !self.api.token.is_empty() {
            request = request.bearer_auth(&self.api.token);
        }
        if method != Method::GET {
            request = request.json(&self.aims_at.body(template, &self.api));
        }
        if template.ends_with("/ws") {
            request = request
                .header("connection", "upgrade")
                .header("upgrade", "websocket")
                .header("sec-websocket-version", "13")
                .header("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA==");
        }
        let request = request.header("accept", "application/json, text/event-stream");
        let response = request.send().await.unwrap();
        match response.status().as_u16() {
            101 => (101, String::new()),
            status => (status, response.text().await.unwrap()),
        }
    }
}

/// Calls each route as those whom the table lets in, or as those whom it does not. Returns what differs from it.
async fn walk(table: &'static str, roles: &[Role<'_>], admitted: bool) -> Vec<String> {
    let mut faults = Vec::new();
    for route in rows(ROUTES) {
        let (method, template, rule) = (route[0], route[1], route[2]);
        for role in roles {
            let expected = cell(table, rule, role.name);
            if (expected == "yes") != admitted {
                continue;
            }
            let (status, answer) = role.call(method, template).await;
            let problem: Value = serde_json::from_str(&answer).unwrap_or_default();
            let code = problem["code"].as_str().unwrap_or_default();
            let is_right =
                as_cell(status, code) == expected || admitted && route.get(3) == Some(&code);

            let is_blind = ["see", "own_tools"]
                .iter()
                .all(|rule| cell(table, rule, role.name) != "yes");
            let may_know = admitted && (!is_blind || rule == "admin" || rule == "plan");
            let names_repo = answer.contains(REPO) && expected != "repo" && expected != "link";
            let tells = !may_know && (answer.contains("shout") || names_repo);
            if !is_right || tells {
                let name = role.name;
                faults.push(format!(
                    "{method} {template} as {name}: expected {expected}, got {status} {answer:.300}"
                ));
            }
        }
    }
    faults
}

/// All that a refused request could have changed.
async fn state(world: &World) -> Vec<Value> {
    world
        .sql(
            "SELECT jsonb_build_array(
                 (SELECT count(*) FROM events), (SELECT count(*) FROM audit), (SELECT count(*) FROM jobs),
                 (SELECT count(*) FROM attachments), (SELECT jsonb_agg(name ORDER BY id) FROM tokens),
                 (SELECT jsonb_agg(title ORDER BY id) FROM conversations),
                 (SELECT count(*) FROM conversations WHERE stop_requested),
                 (SELECT jsonb_agg(s ORDER BY id) FROM sessions s), (SELECT jsonb_agg(t ORDER BY id) FROM tasks t)
             )",
        )
        .await
}

async fn hold_to(table: &'static str, roles: &[Role<'_>], world: &World, app: &App) {
    let names: Vec<_> = roles.iter().map(|role| role.name).collect();
    assert_eq!(names, rows(table)[0][1..]);
    let bystander = json!({ "name": "bystander" });
    app.api.post("/admin/users", bystander).await;
    app.api.settled().await;
    for queue in ["forge", "runs"] {
        let pause = format!("/admin/queues/{queue}/pause");
        app.api.post(&pause, json!({})).await;
    }

    let before = state(world).await;
    let faults = walk(table, roles, false).await;
    assert!(faults.is_empty(), "{faults:#?}");
    assert_eq!(state(world).await, before);

    let faults = walk(table, roles, true).await;
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_route_is_missing_from_the_table() {
    let document = planloop_gateway::document();
    let mut routes = BTreeSet::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        let methods = item.as_object().unwrap().keys();
        routes.extend(methods.map(|method| format!("{} {path}", method.to_uppercase())));
    }

    // The runner's routes are in no document.
    let source = include_str!("../../../gateway/src/runner.rs");
    for registration in source.split(".route(").skip(1) {
        let path = registration.split('"').nth(1).unwrap();
        let (_, handler) = registration.split_once("web::").unwrap();
        let (method, _) = handler.split_once('(').unwrap();
        routes.insert(format!("{} /runner/v1{path}", method.to_uppercase()));
    }

    let listed: BTreeSet<_> = rows(ROUTES).iter().map(|row| row[..2].join(" ")).collect();
    let missing: Vec<_> = routes.difference(&listed).collect();
    assert!(missing.is_empty(), "ROUTES has no rule for {missing:#?}");
    assert_eq!(
        listed.difference(&routes).collect::<Vec<_>>(),
        [
            "GET /api/v1/unknown",
            "GET /healthz",
            "GET /metrics",
            "GET /readyz",
            "GET /sign-in",
            "POST /mcp",
            "POST /webhooks/forge"
        ]
    );
}

#[tokio::test]
async fn each_role_gets_what_the_table_says_where_access_is_shared() {
    let (world, app) = World::admitting("", &[WEBHOOK]).await;
    let owner = app.invited("owner", "member").await;
    let belongings = Belongings::of(&owner, &world, &app).await;
    let roles = [
        ("nobody", owner.bearing("")),
        ("guesser", owner.bearing("pl_wrong")),
        ("disabled", app.invited("disabled", "admin").await),
        ("mcp", owner.with_token("mcp").await),
        ("stranger", app.invited("stranger", "member").await),
        ("admin", app.api.clone()),
        ("viewer", app.invited("viewer", "member").await),
        ("reviewer", app.invited("reviewer", "member").await),
        ("owner", owner),
    ];
    belongings.chat.share("viewer", "viewer").await;
    belongings.chat.share("reviewer", "reviewer").await;
    belongings.chat.share("disabled", "reviewer").await;
    let disable = json!({ "disabled": true });
    assert_eq!(app.api.change_user("disabled", disable).await.0, 200);

    let roles = roles.map(|(name, api)| Role {
        name,
        api,
        aims_at: &belongings,
    });
    hold_to(SHARED, &roles, &world, &app).await;
}

#[tokio::test]
async fn each_role_gets_what_the_table_says_where_the_forge_decides() {
    let (world, app) = World::by_the_forge(&[WEBHOOK]).await;
    let mut owners = Vec::new();
    for name in ["o-unlinked", "o-none", "o-read", "o-write"] {
        let api = app.invited(name, "member").await;
        world.account(json!({ "login": name })).await;
        world.permit(name, REPO, "write").await;
        assert_eq!(app.link(&api, name).await.0, 204);
        owners.push((name, Belongings::of(&api, &world, &app).await));
    }
    owners[0].1.chat.api.delete("/me/accounts/forge").await;
    world.permit("o-none", REPO, "none").await;
    world.permit("o-read", REPO, "read").await;

    let others = [
        ("admin", app.api.clone()),
        ("stranger", world.colleague(&app, "stranger", "write").await),
        ("viewer", world.colleague(&app, "viewer", "write").await),
        ("r-unlinked", app.invited("r-unlinked", "member").await),
        ("r-none", world.colleague(&app, "r-none", "none").await),
        ("r-read", world.colleague(&app, "r-read", "read").await),
        ("r-write", world.colleague(&app, "r-write", "write").await),
    ];
    let shared = &owners[3].1;
    shared.chat.share("viewer", "viewer").await;
    for (name, _) in &others[3..] {
        shared.chat.share(name, "reviewer").await;
    }
    world.a_minute_passes().await;

    let others = others.map(|(name, api)| Role {
        name,
        api,
        aims_at: shared,
    });
    let owners = owners.iter().map(|(name, own)| Role {
        name,
        api: own.chat.api.clone(),
        aims_at: own,
    });
    let roles: Vec<_> = others.into_iter().chain(owners).collect();
    hold_to(BY_THE_FORGE, &roles, &world, &app).await;
}
