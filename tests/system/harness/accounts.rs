//! Accounts on the forge, and a browser's way through its sign-in.

use reqwest::{Method, Response, Url, redirect::Policy};

use super::{Api, App, Chat, Read, Value, World, api::client_builder, json};

/// The settings of the stand-in forge's OAuth application.
const OAUTH: [(&str, &str); 2] = [
    (
        "PLANLOOP_OAUTH_CLIENT_ID",
        planloop_standins::OAUTH_CLIENT_ID,
    ),
    (
        "PLANLOOP_OAUTH_CLIENT_SECRET",
        planloop_standins::OAUTH_CLIENT_SECRET,
    ),
];

/// A browser that the forge has just sent back.
#[derive(Clone)]
pub struct Comeback {
    /// Where planloop had sent it.
    pub sent_to: Url,
    pub cookie: String,
    pub code: String,
    pub state: String,
}

/// A user's client, or the status and code of the refusal.
pub type Entry = Result<Api, (u16, String)>;

pub fn parameter(url: &Url, name: &str) -> String {
    let found = url.query_pairs().find(|(key, _)| key == name);
    let (_, value) = found.unwrap_or_else(|| panic!("{url} has no {name}"));
    value.into()
}

fn cookie(response: &Response, name: &str) -> String {
    let set = response.headers().get_all("set-cookie").iter();
    let mut pairs = set.filter_map(|line| line.to_str().ok()?.split(';').next()?.split_once('='));
    pairs.find(|(key, _)| *key == name).unwrap().1.into()
}

impl World {
    /// Those whom the list admits sign in with the forge.
    pub async fn admitting(allowed: &str, settings: &[(&str, &str)]) -> (Self, App) {
        let mut world = Self::new().await;
        world.set("GITHUB_SERVER_URL", &world.standins.url.clone());
        world.set("PLANLOOP_ALLOWED_USERS", allowed);
        for (name, value) in OAUTH.iter().chain(settings) {
            world.set(name, value);
        }
        let app = world.start("up").await;
        (world, app)
    }

    /// As `Api::planned`, where the forge's pages are the stand-in's.
    pub async fn planned_by(&self, user: &Api) -> Chat {
        user.planned_at(&self.standins.url).await
    }

    /// The forge decides what each user may do, and its organisation `team` may join.
    pub async fn by_the_forge(settings: &[(&str, &str)]) -> (Self, App) {
        let mode = [("PLANLOOP_REPO_ACCESS", "forge")];
        Self::admitting("team/*", &[&mode[..], settings].concat()).await
    }

    pub async fn account(&self, account: Value) {
        self.standins.forge("accounts", account).await;
    }

    pub async fn rename_account(&self, login: &str, to: &str) {
        let change = json!({ "login": login, "to": to });
        self.standins.forge("accounts/rename", change).await;
    }

    /// `permission` is `none`, `read` or `write`.
    pub async fn permit(&self, login: &str, repo: &str, permission: &str) {
        let given = json!({ "repo": repo, "login": login, "permission": permission });
        self.standins.forge("permissions", given).await;
    }

    /// Someone of `team` who has joined, and has this permission on the sample repository.
    pub async fn colleague(&self, app: &App, login: &str, permission: &str) -> Api {
        self.account(json!({ "login": login, "orgs": { "team": {} } }))
            .await;
        self.permit(login, super::REPO, permission).await;
        app.sign_in(login).await.unwrap().with_token("api").await
    }

    /// Makes what the forge has said a minute older.
    pub async fn a_minute_passes(&self) {
        self.sql(
            "UPDATE permissions SET checked_at = checked_at - interval '1 minute',
                 failed_at = failed_at - interval '1 minute' RETURNING 1",
        )
        .await;
    }
}

impl App {
    fn public(&self, path: &str) -> reqwest::RequestBuilder {
        let url = format!("{}/api/v1{path}", self.api.url);
        self.api.http.post(url)
    }

    async fn enter(&self, request: reqwest::RequestBuilder) -> Entry {
        let response = request.header("user-agent", "Test/1").send().await.unwrap();
        let status = response.status().as_u16();
        if status == 204 {
            let session = cookie(&response, "planloop_session");
            return Ok(self.api.bearing(&session));
        }
        assert!(!response.headers().contains_key("set-cookie"));
        let problem: Value = response.json().await.unwrap();
        Err((status, problem["code"].text().into()))
    }

    /// Starts a sign-in, and consents on the forge as `login`.
    pub async fn consent(&self, login: &str) -> Comeback {
        let started = self.public("/sign-in/forge/start").send().await.unwrap();
        let attempt = cookie(&started, "planloop_sign_in");
        let answer: Value = started.json().await.unwrap();
        let sent_to: Url = answer["url"].text().parse().unwrap();
        assert_eq!(sent_to.host_str(), Some("127.0.0.1"), "not the stand-in");

        let browser = client_builder().redirect(Policy::none()).build().unwrap();
        let request = browser.get(sent_to.clone()).query(&[("login", login)]);
        let redirect = request.send().await.unwrap();
        let back = redirect.headers()["location"].to_str().unwrap();
        let back: Url = back.parse().unwrap();
        Comeback {
            sent_to,
            cookie: format!("planloop_sign_in={attempt}"),
            code: parameter(&back, "code"),
            state: parameter(&back, "state"),
        }
    }

    pub async fn finish_sign_in(&self, back: &Comeback) -> Entry {
        let request = self.public("/sign-in/forge/finish");
        self.enter(back.carried_by(request)).await
    }

    pub async fn sign_in(&self, login: &str) -> Entry {
        self.finish_sign_in(&self.consent(login).await).await
    }

    /// With a token, or an invitation's link.
    pub async fn sign_in_with(&self, token_or_link: &str) -> Entry {
        let token = token_or_link.rsplit("#code=").next();
        let request = self.public("/sign-in").json(&json!({ "token": token }));
        self.enter(request).await
    }

    /// A user whom the admin has invited, and who has come.
    pub async fn invited(&self, name: &str, role: &str) -> Api {
        let new = json!({ "name": name, "role": role });
        let invitation = self.api.post("/admin/users", new).await;
        let browser = self.sign_in_with(invitation["url"].text()).await.unwrap();
        browser.with_token("api").await
    }

    /// Has `user` link the account `login`. Returns the status, and a refusal's code.
    pub async fn link(&self, user: &Api, login: &str) -> (u16, String) {
        let back = self.consent(login).await;
        let request = user.request(Method::POST, "/api/v1/me/accounts/forge");
        let response = back.carried_by(request).send().await.unwrap();
        let status = response.status().as_u16();
        let problem: Value = response.json().await.unwrap_or_default();
        (status, problem["code"].as_str().unwrap_or_default().into())
    }
}

impl Comeback {
    fn carried_by(&self, request: reqwest::RequestBuilder) -> reqwest::RequestBuilder {
        request
            .header("cookie", &self.cookie)
            .json(&json!({ "code": self.code, "state": self.state }))
    }
}

impl Api {
    pub fn bearing(&self, token: &str) -> Self {
        Self {
            token: token.into(),
            ..self.clone()
        }
    }

    /// The same user, with a new token of the kind `api` or `mcp`.
    pub async fn with_token(&self, kind: &str) -> Self {
        let wanted = json!({ "name": kind, "kind": kind });
        self.bearing(self.post("/me/tokens", wanted).await["token"].text())
    }
}
