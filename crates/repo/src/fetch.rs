//! Asking a forge for its branches, and fetching one commit into the cache.

use std::{
    fs,
    num::NonZeroU32,
    path::{Path, PathBuf},
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    time::{Duration, Instant},
};

use gix::{
    progress::Discard,
    protocol::handshake::Ref,
    remote::{
        Direction,
        fetch::{Shallow, Tags},
    },
};
use planloop_domain::{repo_name::RepoName, text};
use secrecy::ExposeSecret;

use crate::{
    cache::{Cache, RepoLock, children, pin, size},
    git::Remote,
};

const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("{repo} is larger than the limit of {} MB (PLANLOOP_MAX_REPO_MB).", limit >> 20)]
    TooLarge { repo: RepoName, limit: u64 },
    /// The forge answered, and said no.
    #[error("git clone failed: {0}")]
    Denied(String),
    #[error(
        "git clone failed: the forge no longer has a commit that this rests on, as after a force-push."
    )]
    CommitGone,
    #[error("git clone failed: {0}")]
    Failed(String),
}

fn failed(error: impl std::error::Error) -> FetchError {
    let chain = text::error_chain(&error);
    let says = |sign: &str| chain.to_lowercase().contains(sign);
    // After a 401, gix asks for credentials and reports that it got none.
    if says("credentials") {
        return FetchError::Denied("the forge refused the token".into());
    }
    if says("not our ref") {
        return FetchError::CommitGone;
    }
    let is_denied = ["status 401", "status 403", "status 404"]
        .into_iter()
        .any(says);
    if is_denied {
        FetchError::Denied(chain)
    } else {
        FetchError::Failed(chain)
    }
}

pub struct Branch {
    pub name: String,
    pub commit: String,
}

/// Opens a cached repository without reading the user's or the system's git configuration.
fn open(path: &Path, remote: &Remote) -> Result<gix::Repository, FetchError> {
    let header = remote
        .authorization()
        .map(|header| format!("http.extraHeader={}", header.expose_secret()));
    let options = gix::open::Options::isolated()
        .with_enforced_trust(gix::sec::Trust::Full)
        .config_overrides(header);
    gix::open_opts(path, options).map_err(failed)
}

/// Whether every pinned commit is still there. A fetch would build on one that is not.
fn is_sound(path: &Path, remote: &Remote) -> bool {
    let Ok(repo) = open(path, remote) else {
        return false;
    };
    let pinned = |pin: PathBuf| gix::ObjectId::from_hex(pin.file_name()?.as_encoded_bytes()).ok();
    path.join("objects/pack").is_dir()
        && children(&path.join("refs/pins"))
            .filter_map(pinned)
            .all(|id| repo.has_object(id))
}

fn init(path: &Path) -> Result<(), FetchError> {
    gix::create::into(path, gix::create::Kind::Bare, Default::default())
        .map(drop)
        .map_err(failed)
}

impl RepoLock {
    /// Creates the repository if it is missing, and clears away what a killed fetch left behind.
    fn ready(&self) -> Result<(), FetchError> {
        if !self.path.exists() {
            let staging = self.staging().map_err(failed)?;
            init(&staging)?;
            fs::rename(staging, &self.path).map_err(failed)?;
        }
        let places = [
            self.path.clone(),
            self.path.join("refs/pins"),
            self.path.join("objects/pack"),
        ];
        for path in places.iter().flat_map(|place| children(place)) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.ends_with(".lock") || name.starts_with(".tmp") {
                fs::remove_file(&path).map_err(failed)?;
            }
        }
        self.mark_used().map_err(failed)
    }
}

impl Cache {
    /// The branches that the forge has now.
    pub fn branches(&self, remote: &Remote) -> Result<Vec<Branch>, FetchError> {
        // gix needs a repository to speak from. An empty one of its own keeps this clear of the locks.
        let scratch = crate::temporary::folder().map_err(failed)?;
        init(scratch.path())?;
        let repo = open(scratch.path(), remote)?;
        let origin = origin(&repo, remote, "refs/heads/*:refs/heads/*")?;
        let connection = origin
            .connect(Direction::Fetch)
            .map_err(failed)?
            .with_credentials(|_| Ok(None));
        let (refs, _) = connection
            .ref_map(Discard, Default::default())
            .map_err(failed)?;
        let branch = |found: &Ref| {
            let (name, commit, _) = found.unpack();
            Some(Branch {
                name: name.to_string().strip_prefix("refs/heads/")?.to_owned(),
                commit: commit?.to_string(),
            })
        };
        Ok(refs.remote_refs.iter().filter_map(branch).collect())
    }

    /// Downloads `commit`, without its history, unless the cache has it. Returns whether it had to.
    pub fn fetch(
        &self,
        lock: &RepoLock,
        remote: &Remote,
        commit: &str,
    ) -> Result<bool, FetchError> {
        if lock.path.exists() && !is_sound(&lock.path, remote) {
            lock.evict().map_err(failed)?;
        }
        lock.ready()?;
        if self.holds(&lock.repo, commit) {
            return Ok(false);
        }
        let repo = open(&lock.path, remote)?;
        let origin = origin(&repo, remote, &format!("{commit}:{}", pin(commit)))?;
        let connection = origin
            .connect(Direction::Fetch)
            .map_err(failed)?
            .with_credentials(|_| Ok(None));
        let fetch = connection
            .prepare_fetch(Discard, Default::default())
            .map_err(failed)?;

        let packs = lock.path.join("objects/pack");
        let earlier: Vec<_> = children(&packs).collect();
        let ceiling = size(&packs) + self.limits.repo_bytes;
        let deadline = Instant::now() + TIME_LIMIT;
        let interrupt = &AtomicBool::new(false);
        let too_large = &AtomicBool::new(false);
        let (running, ended) = mpsc::channel::<()>();
        let received = std::thread::scope(|scope| {
            let packs = &packs;
            scope.spawn(move || {
                while ended.recv_timeout(Duration::from_millis(100))
                    == Err(mpsc::RecvTimeoutError::Timeout)
                {
                    too_large.fetch_or(size(packs) > ceiling, Ordering::Relaxed);
                    interrupt.store(
                        too_large.load(Ordering::Relaxed) || Instant::now() > deadline,
                        Ordering::Relaxed,
                    );
                }
            });
            let _running = running;
            fetch
                .with_shallow(Shallow::DepthAtRemote(NonZeroU32::MIN))
                .receive(Discard, interrupt)
        });
        match received {
            _ if too_large.load(Ordering::Relaxed) || size(&packs) > ceiling => {
                // A fast download can finish before it is measured. The next request must not find it.
                let _ = fs::remove_file(lock.path.join(pin(commit)));
                children(&packs)
                    .filter(|pack| !earlier.contains(pack))
                    .try_for_each(fs::remove_file)
                    .map_err(failed)?;
                Err(FetchError::TooLarge {
                    repo: lock.repo.clone(),
                    limit: self.limits.repo_bytes,
                })
            }
            Ok(_) => Ok(true),
            Err(error) => Err(failed(error)),
        }
    }
}

fn origin<'a>(
    repo: &'a gix::Repository,
    remote: &Remote,
    refspec: &str,
) -> Result<gix::Remote<'a>, FetchError> {
    let origin = repo
        .remote_at(remote.url.as_str())
        .map_err(failed)?
        .with_fetch_tags(Tags::None);
    origin
        .with_refspecs([refspec], Direction::Fetch)
        .map_err(failed)
}
