//! A small forge: the part of GitHub's API that planloop uses, git over HTTP, and plain pages for its links.

mod api;
pub(crate) mod control;
mod git;
mod pages;
mod views;

use std::{collections::BTreeMap, fs, path::PathBuf, sync::Mutex};

use actix_web::web;
use serde::{Deserialize, Serialize};

use self::git::Git;
use crate::{Journal, Options, lock};

/// The files of the sample repository.
pub const SAMPLE: [(&str, &str); 4] = [
    ("AGENTS.md", include_str!("../sample/AGENTS.md")),
    ("README.md", include_str!("../sample/README.md")),
    ("greet.sh", include_str!("../sample/greet.sh")),
    ("test.sh", include_str!("../sample/test.sh")),
];

/// Whose token planloop has.
const LOGIN: &str = "planloop";

pub(crate) struct Forge {
    url: String,
    token: String,
    folder: PathBuf,
    /// Tests have no use for state across restarts, and many more writes.
    durable: bool,
    /// By lower-case name.
    repos: Mutex<BTreeMap<String, Repo>>,
    faults: Mutex<Vec<control::Fault>>,
    journal: Journal,
    /// The repository of each request for a pack.
    downloads: Journal,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
struct Repo {
    name: String,
    default_branch: String,
    archived: bool,
    has_issues: bool,
    size_kb: u64,
    /// Pull requests too. An issue's number is its index plus one.
    issues: Vec<Issue>,
    checks: Vec<Check>,
    last_id: u64,
}

impl Default for Repo {
    fn default() -> Self {
        Self {
            name: String::new(),
            default_branch: "main".into(),
            archived: false,
            has_issues: true,
            size_kb: 1,
            issues: Vec::new(),
            checks: Vec::new(),
            last_id: 0,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Issue {
    number: usize,
    title: String,
    body: String,
    state: String,
    pull: Option<Pull>,
    comments: Vec<Comment>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Pull {
    head: String,
    base: String,
    draft: bool,
    merged: bool,
    reviews: Vec<Review>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Comment {
    id: u64,
    author: String,
    body: String,
    /// Set on a review's line comments, like `line`.
    path: String,
    line: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Review {
    #[serde(flatten)]
    comment: Comment,
    state: String,
    #[serde(default)]
    comments: Vec<Comment>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Check {
    id: u64,
    commit: String,
    name: String,
    /// `None` while it runs.
    conclusion: Option<String>,
    output: String,
    /// A commit status, not a check run.
    status: bool,
}

impl Repo {
    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn issue(&mut self, number: usize) -> Option<&mut Issue> {
        self.issues.get_mut(number.checked_sub(1)?)
    }
}

impl Forge {
    pub fn open(options: &Options, url: String) -> anyhow::Result<Self> {
        fs::create_dir_all(&options.folder)?;
        let saved = fs::read(options.folder.join("forge.json"))
            .ok()
            .map(|json| serde_json::from_slice(&json))
            .transpose()?;
        let forge = Self {
            url,
            token: options.forge_token.clone(),
            folder: std::path::absolute(&options.folder)?,
            durable: !options.control,
            repos: Mutex::new(saved.unwrap_or_default()),
            faults: Mutex::default(),
            journal: Journal::new(options.control),
            downloads: Journal::new(options.control),
        };
        if let Some(name) = options
            .sample_repo
            .clone()
            .filter(|name| !lock(&forge.repos).contains_key(name))
        {
            forge.create(
                Repo {
                    name,
                    ..Repo::default()
                },
                None,
            )?;
        }
        Ok(forge)
    }

    fn git(&self, repo: &str) -> Git {
        Git(self.folder.join(format!("{}.git", repo.to_lowercase())))
    }

    /// Without `files`, the repository gets the sample's.
    fn create(&self, repo: Repo, files: Option<git::Files>) -> anyhow::Result<()> {
        let files = files.unwrap_or_else(|| {
            SAMPLE
                .iter()
                .map(|(path, text)| (path.to_string(), Some(text.to_string())))
                .collect()
        });
        let git = self.git(&repo.name);
        git.init(&repo.default_branch)?;
        if !files.is_empty() {
            git.commit(&repo.default_branch, None, &files)?;
        }
        let mut repos = lock(&self.repos);
        repos.insert(repo.name.to_lowercase(), repo);
        self.save(&repos)
    }

    fn save(&self, repos: &BTreeMap<String, Repo>) -> anyhow::Result<()> {
        if self.durable {
            fs::write(
                self.folder.join("forge.json.new"),
                serde_json::to_vec(repos)?,
            )?;
            fs::rename(
                self.folder.join("forge.json.new"),
                self.folder.join("forge.json"),
            )?;
        }
        Ok(())
    }
}

pub(crate) fn configure(app: &mut web::ServiceConfig) {
    app.route("/api/{path:.*}", web::to(api::handle));
    app.route("/{owner}/{name}.git/{path:.*}", web::to(git::serve));
    app.route("/{owner}/{name}/logs/{id}", web::get().to(pages::log));
    app.route("/{owner}/{name}{path:(/.*)?}", web::get().to(pages::show));
}
