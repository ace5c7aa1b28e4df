//! Downloading a repository's history, or one commit of a submodule, within a size limit.

use std::{collections::BTreeMap, fs, io, path::Path, time::Duration};

use super::WholeLock;
use crate::{
    cache::{children, pin, size},
    git::{Git, GitError, Remote},
};

const MEASURE_EVERY: Duration = Duration::from_millis(200);
/// Each fetch adds a pack. Beyond this many, they are made into one.
const PACKS: usize = 30;

pub enum Fetched {
    Whole,
    TooLarge,
}

/// Where to fetch from.
pub struct Origin {
    pub remote: Remote,
    /// `host:port:addresses`, for a host whose addresses were checked and must not be looked up again.
    pub resolved: Option<String>,
}

pub(super) fn holds(repo: &Path, commit: &str) -> bool {
    repo.join(pin(commit)).exists()
}

impl WholeLock {
    /// Brings the history up to `commit`, and every tag up to date.
    pub async fn fetch_history(
        &self,
        remote: Remote,
        commit: &str,
        limit: u64,
    ) -> Result<Fetched, GitError> {
        // History only grows, so one that was too large is not downloaded again under the same limit.
        let verdict = self.whole.folder.join(format!("history-over-{limit}"));
        if limit == 0 || verdict.exists() {
            return Ok(Fetched::TooLarge);
        }
        let repo = self.whole.history();
        let origin = Origin {
            remote,
            resolved: None,
        };
        let fetched = fetch(&repo, &origin, commit, Extent::HistoryAndTags, limit).await?;
        match fetched {
            Fetched::TooLarge => fs::write(verdict, "").map_err(GitError::Scratch)?,
            Fetched::Whole if children(&repo.join("objects/pack")).count() > 3 * PACKS => {
                let repack = [
                    "repack",
                    "--quiet",
                    "-a",
                    "-d",
                    "-n",
                    "--keep-unreachable",
                    "--no-write-bitmap-index",
                ];
                Git::new(&repo, repack).text().await?;
            }
            Fetched::Whole => {}
        }
        Ok(fetched)
    }

    /// The history's tags.
    pub async fn tags(&self) -> Result<BTreeMap<String, String>, GitError> {
        let list = [
            "for-each-ref",
            "--format=%(refname) %(objectname)",
            "refs/tags",
        ];
        let list = Git::new(&self.whole.history(), list).text().await?;
        let tags = list.lines().filter_map(|line| line.split_once(' '));
        Ok(tags.map(|(name, id)| (name.into(), id.into())).collect())
    }

    /// Downloads one commit of a submodule.
    pub async fn fetch_module(
        &self,
        origin: &Origin,
        commit: &str,
        limit: u64,
    ) -> Result<Fetched, GitError> {
        fetch(
            &self.whole.module(commit),
            origin,
            commit,
            Extent::Commit,
            limit,
        )
        .await
    }
}

enum Extent {
    Commit,
    HistoryAndTags,
}

/// A repository that outgrows `limit` is removed.
async fn fetch(
    repo: &Path,
    origin: &Origin,
    commit: &str,
    extent: Extent,
    limit: u64,
) -> Result<Fetched, GitError> {
    clear_leftovers(repo).map_err(GitError::Scratch)?;
    Git::new(repo, ["init", "--quiet", "--bare", "--template="])
        .text()
        .await?;

    let resolve = format!(
        "http.curloptResolve={}",
        origin.resolved.as_deref().unwrap_or_default()
    );
    let refspec = format!("{commit}:{}", pin(commit));
    // Loose objects would not reach the runner, which is sent the packs.
    let settings = [
        "fetch.unpackLimit=1",
        "protocol.allow=never",
        "protocol.http.allow=always",
        "protocol.https.allow=always",
        &resolve,
    ];
    let options = [
        "fetch",
        "--quiet",
        "--no-tags",
        "--no-auto-maintenance",
        "--no-recurse-submodules",
        "--no-write-fetch-head",
    ];
    let (flag, tags) = match extent {
        Extent::Commit => ("--depth=1", None),
        Extent::HistoryAndTags => ("--prune", Some("+refs/tags/*:refs/tags/*")),
    };
    let arguments = (settings.into_iter().flat_map(|setting| ["-c", setting]))
        .chain(options)
        .chain([flag, "--", &origin.remote.url, &refspec])
        .chain(tags);

    let outgrown = async {
        while size(repo) <= limit {
            tokio::time::sleep(MEASURE_EVERY).await;
        }
    };
    tokio::select! {
        fetched = Git::new(repo, arguments).authorized(&origin.remote).text() => drop(fetched?),
        () = outgrown => {}
    }
    if size(repo) <= limit && holds(repo, commit) {
        return Ok(Fetched::Whole);
    }
    fs::remove_dir_all(repo).map_err(GitError::Scratch)?;
    Ok(Fetched::TooLarge)
}

/// A git that was killed leaves locks and half-written packs.
fn clear_leftovers(repo: &Path) -> io::Result<()> {
    fs::create_dir_all(repo)?;
    for entry in walkdir::WalkDir::new(repo) {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy();
        let is_half_pack =
            entry.path().parent() == Some(&repo.join("objects/pack")) && name.contains("tmp");
        if entry.file_type().is_file() && (name.ends_with(".lock") || is_half_pack) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
