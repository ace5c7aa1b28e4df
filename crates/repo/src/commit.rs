//! A cached commit, read straight from git's objects: there is no checkout to change or to escape from.

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use gix::{ObjectId, ThreadSafeRepository, objs::tree::EntryKind};
use planloop_domain::{
    limits::FILE_BYTES,
    plan::Plan,
    plan_check::{self, Code},
    refusal::Refusal,
    repo_name::{ForgeSite, RepoName},
    text,
};
use quick_cache::{Weighter, sync};

use crate::{
    cache::Cache,
    content::Content,
    source::{Reader, Source},
};

const MAX_FILES: usize = 1_000_000;
const MAX_PATH_BYTES: usize = 4096;
const READ_AHEAD_LIMIT: Duration = Duration::from_secs(10);

/// Contents and listings by object id, so that an entry is never stale.
pub(crate) struct Memory {
    contents: sync::Cache<ObjectId, Arc<Content>, ByBytes>,
    listings: sync::Cache<ObjectId, Arc<Listing>, ByBytes>,
}

struct Listing {
    paths: Vec<String>,
    objects: Vec<(ObjectId, EntryKind)>,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<ObjectId, Arc<Content>> for ByBytes {
    fn weight(&self, _: &ObjectId, content: &Arc<Content>) -> u64 {
        128 + content.text("").map_or(0, |(text, _)| text.len() as u64)
    }
}

impl Weighter<ObjectId, Arc<Listing>> for ByBytes {
    fn weight(&self, _: &ObjectId, listing: &Arc<Listing>) -> u64 {
        128 + listing
            .paths
            .iter()
            .map(|path| path.len() as u64 + 64)
            .sum::<u64>()
    }
}

impl Memory {
    pub fn new(bytes: u64) -> Self {
        // An entry must fit in one shard, so few shards let large files and listings be held.
        fn cache<V: Clone>(bytes: u64, shards: usize) -> sync::Cache<ObjectId, V, ByBytes>
        where
            ByBytes: Weighter<ObjectId, V>,
        {
            let options = quick_cache::OptionsBuilder::new()
                .shards(shards)
                .estimated_items_capacity(4096)
                .weight_capacity(bytes)
                .build();
            match options {
                Ok(options) => sync::Cache::with_options(
                    options,
                    ByBytes,
                    Default::default(),
                    Default::default(),
                ),
                Err(_) => sync::Cache::with_weighter(4096, bytes, ByBytes),
            }
        }
        Self {
            contents: cache(bytes - bytes / 8, 8),
            listings: cache(bytes / 8, 1),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CommitError {
    #[error(
        "The commit is not in this server's repository cache. Gateways and workers must share that folder; `planloop doctor` checks it."
    )]
    NotCached,
    #[error(
        "The repository has more than {MAX_FILES} files and folders, or a path longer than {MAX_PATH_BYTES} bytes."
    )]
    TooLarge,
    #[error("The repository cache could not be read: {0}")]
    Unreadable(String),
}

fn unreadable(error: impl std::error::Error) -> CommitError {
    CommitError::Unreadable(text::error_chain(&error))
}

impl From<CommitError> for Refusal {
    fn from(error: CommitError) -> Self {
        Self::conflict("code_unavailable", error.to_string())
    }
}

pub struct Commit {
    name: RepoName,
    id: ObjectId,
    path: PathBuf,
    /// Opened only if something is not in memory.
    repo: OnceLock<Result<ThreadSafeRepository, String>>,
    listing: Arc<Listing>,
    memory: Arc<Memory>,
}

fn open(path: &std::path::Path) -> Result<ThreadSafeRepository, String> {
    let options = gix::open::Options::isolated()
        .with_enforced_trust(gix::sec::Trust::Full)
        .open_path_as_is(true);
    ThreadSafeRepository::open_opts(path, options).map_err(|error| text::error_chain(&error))
}

impl Cache {
    pub fn commit(&self, name: &RepoName, commit: &str) -> Result<Commit, CommitError> {
        let path = self.path(name);
        let id = ObjectId::from_hex(commit.as_bytes()).map_err(|_| CommitError::NotCached)?;
        // This also keeps what is in memory from being read through another repository's name.
        if !self.holds(name, commit) {
            return Err(CommitError::NotCached);
        }
        let listing = (self.memory.listings).get_or_insert_with(&id, || {
            list(
                &open(&path)
                    .map_err(CommitError::Unreadable)?
                    .to_thread_local(),
                id,
            )
            .map(Arc::new)
        })?;
        Ok(Commit {
            name: name.clone(),
            id,
            path,
            repo: OnceLock::new(),
            listing,
            memory: self.memory.clone(),
        })
    }
}

fn list(repo: &gix::Repository, commit: ObjectId) -> Result<Listing, CommitError> {
    let root = repo
        .find_commit(commit)
        .map_err(unreadable)?
        .tree_id()
        .map_err(unreadable)?
        .detach();
    let mut folders = vec![(String::new(), root)];
    let mut files = Vec::new();
    let mut seen = 0;
    while let Some((prefix, tree)) = folders.pop() {
        for entry in repo.find_tree(tree).map_err(unreadable)?.iter() {
            let entry = entry.map_err(unreadable)?;
            let path = format!("{prefix}{}", entry.filename());
            let id = entry.object_id();
            // A few small trees that name each other can stand for billions of paths.
            seen += 1;
            if seen > MAX_FILES || path.len() > MAX_PATH_BYTES {
                return Err(CommitError::TooLarge);
            }
            match entry.mode().kind() {
                EntryKind::Tree => folders.push((path + "/", id)),
                kind => files.push((path, (id, kind))),
            }
        }
    }
    files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let (paths, objects) = files.into_iter().unzip();
    Ok(Listing { paths, objects })
}

impl Commit {
    /// Checks a plan against this commit, and links it to the forge.
    pub fn check(&self, plan: Plan, site: &ForgeSite) -> Result<Plan, Refusal> {
        let paths: Vec<_> = self.paths().iter().map(String::as_str).collect();
        let commit = self.id.to_string();
        let text = |path: &str| {
            let (path, content) = (self as &dyn Source)
                .open(path)
                .map_err(|refusal| refusal.message)?;
            content
                .text(&path)
                .map(|(content, _)| text::storable(content))
        };
        let link = |path: &str, lines| site.file_url(&self.name, &commit, path, lines);
        plan_check::check(
            plan,
            &Code {
                paths: &paths,
                text: &text,
                link: &link,
            },
        )
    }

    /// Reads files into memory ahead of the first search, until they fill half of it: the rest is for other commits.
    pub fn read_ahead(&self) {
        let (mut read, began) = (self.reader(), Instant::now());
        let mut room = self.memory.contents.capacity() / 2;
        // A search goes forwards, so one that begins meanwhile shares the work instead of repeating it.
        for (index, (id, _)) in self.listing.objects.iter().enumerate().rev() {
            let Ok(content) = read(index) else { return };
            room = room.saturating_sub(ByBytes.weight(id, &content));
            if room == 0 || began.elapsed() > READ_AHEAD_LIMIT {
                return;
            }
        }
    }

    /// The paths that match, each with the id of its content.
    pub fn ids_of(&self, wanted: &globset::GlobSet) -> Vec<(&str, String)> {
        let entries = self.listing.paths.iter().zip(&self.listing.objects);
        entries
            .filter(|(path, _)| wanted.is_match(path))
            .map(|(path, (id, _))| (path.as_str(), id.to_string()))
            .collect()
    }

    /// Those of `paths` that differ in `other`: changed, added or removed.
    pub fn changed_among<'a>(
        &self,
        other: &Self,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> Vec<String> {
        let object = |commit: &Self, path: &str| {
            commit
                .paths()
                .binary_search_by(|other| other.as_str().cmp(path))
                .ok()
                .map(|index| commit.listing.objects[index])
        };
        paths
            .into_iter()
            .filter(|path| object(self, path) != object(other, path))
            .map(Into::into)
            .collect()
    }
}

fn load(repo: &gix::Repository, id: ObjectId, kind: EntryKind) -> Result<Content, CommitError> {
    let bytes = repo.find_header(id).map_err(unreadable)?.size();
    if bytes > FILE_BYTES {
        return Ok(Content::TooLarge { bytes });
    }
    let mut data = repo.find_blob(id).map_err(unreadable)?.take_data();
    data.shrink_to_fit();
    Ok(match kind {
        EntryKind::Link => Content::Symlink {
            target: text::one_line(&String::from_utf8_lossy(&data), 500),
        },
        _ => Content::decode(data),
    })
}

impl Source for Commit {
    fn paths(&self) -> &[String] {
        &self.listing.paths
    }

    fn reader(&self) -> Reader<'_> {
        let mut local = None;
        Box::new(move |index| {
            let (id, kind) = self.listing.objects[index];
            // A link and a file can share a blob, so only files are held by id.
            let is_file = matches!(kind, EntryKind::Blob | EntryKind::BlobExecutable);
            if kind == EntryKind::Commit {
                return Ok(Arc::new(Content::Submodule));
            }
            if is_file && let Some(content) = self.memory.contents.get(&id) {
                return Ok(content);
            }
            let shared = self
                .repo
                .get_or_init(|| open(&self.path))
                .as_ref()
                .map_err(Clone::clone)?;
            let repo = local.get_or_insert_with(|| shared.to_thread_local());
            let content = Arc::new(load(repo, id, kind).map_err(|error| error.to_string())?);
            if is_file {
                self.memory.contents.insert(id, content.clone());
            }
            Ok(content)
        })
    }
}
