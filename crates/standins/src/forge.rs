//! A small forge: the part of GitHub's API that planloop uses, git over HTTP, and plain pages for its links.

mod accounts;
mod api;
pub(crate) mod control;
mod demo;
mod git;
mod lfs;
mod merging;
mod oauth;
mod pages;
mod records;
mod views;

use std::{collections::HashMap, fs, path::PathBuf, sync::Mutex};

use actix_web::web;
use anyhow::ensure;

pub use self::oauth::{OAUTH_CLIENT_ID, OAUTH_CLIENT_SECRET};
use self::{
    git::{Change, Git},
    records::{Repo, Repos},
};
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
    repos: Mutex<Repos>,
    /// Locked after `repos`, where both are.
    accounts: Mutex<accounts::Accounts>,
    grants: Mutex<oauth::Grants>,
    faults: Mutex<Vec<control::Fault>>,
    /// Whether two commits merge without conflict.
    trials: Mutex<HashMap<(String, String), bool>>,
    journal: Journal,
    /// The repository of each request for a pack of one commit, without its history.
    downloads: Journal,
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
            accounts: Mutex::default(),
            grants: Mutex::default(),
            faults: Mutex::default(),
            trials: Mutex::default(),
            journal: Journal::new(options.control),
            downloads: Journal::new(options.control),
        };
        if let Some(name) = &options.sample_repo {
            forge.prepare_demo(name)?;
        }
        Ok(forge)
    }

    fn git(&self, repo: &Repo) -> Git {
        Git(self.folder.join(format!("{}.git", repo.key())))
    }

    /// Without `files`, the repository gets the sample's.
    fn create(&self, repo: Repo, files: Option<git::Files>) -> anyhow::Result<()> {
        let files = files.unwrap_or_else(demo::sample_files);
        let is_taken = lock(&self.repos)
            .named(&repo.name)
            .is_some_and(|other| !other.former_names.is_empty());
        ensure!(!is_taken, "a renamed repository has or had that name");
        let git = self.git(&repo);
        git.init(&repo.default_branch)?;
        if !files.is_empty() {
            git.commit(&repo.default_branch, None, &Change::of(files))?;
        }
        let mut repos = lock(&self.repos);
        repos.insert(repo);
        self.save(&repos)
    }

    fn save(&self, repos: &Repos) -> anyhow::Result<()> {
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
    oauth::configure(app);
    lfs::configure(app);
    app.route("/{owner}/{name}.git/{path:.*}", web::to(git::serve));
    app.route("/{owner}/{name}/logs/{id}", web::get().to(pages::log));
    app.route("/{owner}/{name}{path:(/.*)?}", web::get().to(pages::show));
}
