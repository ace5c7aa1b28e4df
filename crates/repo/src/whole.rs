//! What a run needs of a repository and planning does not: history, tags, submodules and LFS content.
//!
//! It lies inside the cached repository, and is evicted with it. It has a lock of its own, so that a long download
//! holds up no planning.

mod contents;
mod mirror;

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use planloop_domain::{
    checkout::{self, Checkout},
    ids::UserId,
    lfs::Oid,
    repo_name::RepoName,
};
use tempfile::NamedTempFile;

pub use self::{
    contents::{Gitlink, gitlinks, lfs_files},
    mirror::{Fetched, Origin},
};
use crate::{
    archive,
    cache::{Cache, children, size, try_lock_file},
    sizes::Changing,
};

#[derive(Clone)]
pub struct Whole {
    folder: PathBuf,
    /// Where users differ in what they may read, each has submodules and checkouts of their own.
    reader: Option<UserId>,
}

/// The right to change a [`Whole`]. It ends when dropped, or when its process dies.
pub struct WholeLock {
    pub whole: Whole,
    _changing: Changing,
    _file: File,
}

impl Cache {
    pub fn whole(&self, repo: &RepoName, reader: Option<UserId>) -> Whole {
        Whole {
            reader,
            folder: self.path(repo).join("whole"),
        }
    }

    /// `None` while another thread or process holds the lock. The repository must be in the cache.
    pub fn try_lock_whole(
        &self,
        repo: &RepoName,
        reader: Option<UserId>,
    ) -> io::Result<Option<WholeLock>> {
        let Some(file) = try_lock_file(&self.path(repo).with_extension("history"))? else {
            return Ok(None);
        };
        let whole = self.whole(repo, reader);
        if !whole.folder.exists() {
            fs::create_dir(&whole.folder)?;
        }
        for folder in [checkout::MODULES, checkout::LFS] {
            fs::create_dir_all(whole.folder.join(folder))?;
        }
        // What a killed download has left.
        children(&whole.folder)
            .filter(|path| {
                path.file_name()
                    .is_some_and(|name| name.as_encoded_bytes().starts_with(b".tmp"))
            })
            .try_for_each(fs::remove_file)?;
        Ok(Some(WholeLock {
            whole,
            _changing: Changing(self.path(repo)),
            _file: file,
        }))
    }
}

impl Whole {
    pub fn holds_history(&self, commit: &str) -> bool {
        mirror::holds(&self.history(), commit)
    }

    pub(crate) fn history(&self) -> PathBuf {
        self.folder.join(checkout::HISTORY)
    }

    /// The bare repository that holds a submodule's commit.
    pub fn module(&self, commit: &str) -> PathBuf {
        self.folder.join(checkout::MODULES).join(self.own(commit))
    }

    fn own(&self, name: &str) -> String {
        match self.reader {
            Some(reader) => format!("{reader}-{name}"),
            None => name.into(),
        }
    }

    pub fn holds_module(&self, commit: &str) -> bool {
        mirror::holds(&self.module(commit), commit)
    }

    pub fn module_bytes(&self, commit: &str) -> u64 {
        size(&self.module(commit))
    }

    pub fn lfs_object(&self, oid: &Oid) -> PathBuf {
        self.folder.join(checkout::LFS).join(oid.as_str())
    }

    fn manifest(&self, commit: &str) -> PathBuf {
        self.folder.join(self.own(&format!("{commit}.json")))
    }

    pub fn is_gathered(&self, commit: &str) -> bool {
        self.manifest(commit).exists()
    }

    /// What was gathered for `commit`. If nothing was, that is the commit alone.
    pub fn checkout(&self, commit: &str) -> io::Result<Checkout> {
        let mut checkout: Checkout = match fs::read(self.manifest(commit)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Checkout {
                gaps: vec!["The checkout has no history, submodules or LFS content, as the cache holds none.".into()],
                ..Checkout::default()
            },
            json => serde_json::from_slice(&json?)?,
        };
        if checkout.has_history && !self.holds_history(commit) {
            checkout.has_history = false;
            checkout.tags.clear();
            checkout.gaps.push("The checkout is shallow, as the history has just outgrown PLANLOOP_MAX_HISTORY_MB.".into());
        }
        Ok(checkout)
    }

    /// Adds all that a runner needs for `checkout`. Packs go with their indexes, which spares it the making of those.
    pub fn pack(&self, checkout: &Checkout, archive: &mut archive::Builder) -> io::Result<()> {
        if checkout.has_history {
            add_packs(&self.history(), checkout::HISTORY.as_ref(), archive)?;
        }
        for module in &checkout.submodules {
            let name = Path::new(checkout::MODULES).join(&module.commit);
            add_packs(&self.module(&module.commit), &name, archive)?;
        }
        for oid in &checkout.lfs {
            archive.append_path_with_name(
                self.lfs_object(oid),
                Path::new(checkout::LFS).join(oid.as_str()),
            )?;
        }
        Ok(())
    }
}

fn add_packs(repo: &Path, name: &Path, archive: &mut archive::Builder) -> io::Result<()> {
    // git puts an index in place after its pack. All are opened first, since a repack may remove them.
    let indexes = children(&repo.join("objects/pack"))
        .filter(|path| path.extension() == Some("idx".as_ref()));
    let files = indexes
        .flat_map(|index| [index.with_extension("pack"), index])
        .map(|path| Ok((File::open(&path)?, path)))
        .collect::<io::Result<Vec<_>>>()?;
    for (mut file, path) in files {
        archive.append_file(name.join(path.file_name().unwrap_or_default()), &mut file)?;
    }
    Ok(())
}

impl WholeLock {
    /// A file that is removed unless it is given to [`Self::keep`].
    pub fn draft(&self) -> io::Result<NamedTempFile> {
        let readable = std::os::unix::fs::PermissionsExt::from_mode(0o644);
        tempfile::Builder::new()
            .permissions(readable)
            .tempfile_in(&self.whole.folder)
    }

    pub fn keep(&self, draft: NamedTempFile, oid: &Oid) -> io::Result<()> {
        Ok(draft.persist(self.whole.lfs_object(oid)).map(drop)?)
    }

    pub fn save(&self, commit: &str, checkout: &Checkout) -> io::Result<()> {
        let draft = self.draft()?;
        fs::write(&draft, serde_json::to_vec(checkout)?)?;
        Ok(draft.persist(self.whole.manifest(commit)).map(drop)?)
    }
}
