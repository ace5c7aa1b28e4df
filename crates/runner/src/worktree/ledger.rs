//! Telling the implementer's work from what the set-up, the `verify` commands and an agent's bookkeeping leave in the checkout.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use globset::GlobSet;
use planloop_domain::{lfs::Oid, limits, plan::code_span, text};
use planloop_repo::git::GitError;

use super::repository::{Difference, Entry, Repository, listed};

/// New files beyond this size together are not even read.
const NEW_BYTES: u64 = 4 * limits::LFS_BYTES as u64;
const OTHERS: [&str; 2] = ["--others", "--exclude-standard"];

pub(crate) struct Ledger {
    repo: Repository,
    base: String,
    /// The tree before the set-up, with any kept work, and the tracked files after it.
    start: String,
    after_setup: String,
    /// How the set-up changed tracked files.
    by_setup: HashMap<PathBuf, Difference>,
    /// The set-up's untracked files, and the outermost folders that hold nothing else.
    setup_files: HashSet<PathBuf>,
    setup_folders: HashSet<PathBuf>,
    /// Delivered even if git ignores them, or the set-up made them.
    planned: BTreeSet<PathBuf>,
    /// Named in a Write or an Edit, and so the implementer's even if the set-up made them.
    written: BTreeSet<PathBuf>,
    /// To be delivered just as they stand, on the implementer's word.
    claimed: BTreeSet<PathBuf>,
    /// What an outside agent keeps in the checkout for itself.
    agents_own: GlobSet,
    /// The untracked paths that the latest patch left out.
    passed_over: HashSet<PathBuf>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Work {
    /// In the form of [`planloop_domain::run::Checkpoint::patch`].
    pub patch: String,
    /// The objects to which it adds pointers.
    pub lfs: BTreeSet<Oid>,
    /// A sentence on each kind of change that is not in it.
    pub omissions: Vec<String>,
}

/// The paths that git does not track, by what becomes of them.
#[derive(Default)]
struct Untracked {
    new: BTreeSet<PathBuf>,
    repositories: BTreeSet<PathBuf>,
    /// Only those that were named in a Write or an Edit.
    ignored: BTreeSet<PathBuf>,
    /// The set-up's folders that have gained files.
    among_setup: BTreeSet<PathBuf>,
    /// Of an agent's own, only those that were named in a Write or an Edit.
    agents_own: BTreeSet<PathBuf>,
}

impl Ledger {
    /// Before the set-up.
    pub async fn open(repo: Repository, base: &str, planned: &[String]) -> Result<Self, GitError> {
        let start = repo.git(["write-tree"]).text().await?;
        Ok(Self {
            repo,
            base: base.into(),
            after_setup: start.clone(),
            start,
            setup_files: HashSet::new(),
            setup_folders: HashSet::new(),
            planned: planned.iter().map(Into::into).collect(),
            written: BTreeSet::new(),
            claimed: BTreeSet::new(),
            agents_own: GlobSet::empty(),
            by_setup: HashMap::new(),
            passed_over: HashSet::new(),
        })
    }

    /// Whatever has changed so far is the set-up's.
    pub async fn note_setup(&mut self) -> Result<(), GitError> {
        self.repo.update_tracked().await?;
        self.after_setup = self.repo.git(["write-tree"]).text().await?;
        let changes = self
            .repo
            .differences(&["diff-tree", &self.start, &self.after_setup])
            .await?;
        self.by_setup = changes
            .into_iter()
            .map(|change| (change.path.clone(), change))
            .collect();
        self.setup_files = self.repo.list(&OTHERS).await?.into_iter().collect();
        if !self.setup_files.is_empty() {
            let outermost = [&OTHERS[..], &["--directory", "--no-empty-directory"]].concat();
            self.setup_folders = self
                .repo
                .list(&outermost)
                .await?
                .into_iter()
                .filter(|path| is_folder(path))
                .collect();
        }
        // An edit of `.gitignore` must not turn what it has built into new files.
        let ignored = [
            &OTHERS[..],
            &["--ignored", "--directory", "--no-empty-directory"],
        ]
        .concat();
        for path in self.repo.list(&ignored).await? {
            let known = if is_folder(&path) {
                &mut self.setup_folders
            } else {
                &mut self.setup_files
            };
            known.insert(path);
        }
        Ok(())
    }

    /// For the model: the files that look changed, and are not delivered.
    pub fn setup_notice(&self) -> Option<String> {
        let changed = self.by_setup.keys().cloned().collect();
        let notice = omission("as the set-up changed them", &changed)?;
        Some(format!(
            "{notice} If the work needs one as it now is, such as a lock file, call deliver_file."
        ))
    }

    /// Returns whether there is such a file. Among an agent's own, it may also be one that is to be deleted.
    pub fn claim(&mut self, path: &str) -> bool {
        let exists = self.repo.has_file(path.as_ref())
            || self.agents_own.is_match(path) && !self.repo.root.join(path).exists();
        if exists {
            self.claimed.insert(path.into());
            self.planned.insert(path.into());
        }
        exists
    }

    pub fn pass_over(&mut self, agents_own: GlobSet) {
        self.agents_own = agents_own;
    }

    fn is_agents_own(&self, path: &Path) -> bool {
        self.agents_own.is_match(path) && !self.planned.contains(path)
    }

    pub fn note_written(&mut self, path: &str) {
        self.written.insert(path.into());
    }

    /// The implementer's work as the files now stand. `None` if it is over the limit.
    pub async fn work(&mut self) -> anyhow::Result<Option<Work>> {
        // From scratch, so that a file which an earlier patch had can still be ignored.
        self.repo
            .git(["read-tree", "--reset", &self.after_setup])
            .text()
            .await?;
        let mut refused = self.repo.update_tracked().await?;

        let others = self.repo.list(&OTHERS).await?;
        let Untracked {
            new,
            repositories,
            ignored,
            among_setup,
            mut agents_own,
        } = self.sort(&others).await?;
        let size = |path: &PathBuf| {
            fs::symlink_metadata(self.repo.root.join(path)).map_or(0, |file| file.len())
        };
        if new.iter().map(size).sum::<u64>() > NEW_BYTES {
            return Ok(None);
        }
        refused.extend(self.repo.add(new.iter().cloned().collect()).await?);

        let added = self.indexed().await?;
        // git passes over a name such as `.GIT` without failing.
        let unadded = new.into_iter().filter(|path| !added.contains(path));
        let refused = refused.into_iter().chain(unadded).collect();
        self.passed_over = others
            .into_iter()
            .filter(|path| !added.contains(path))
            .collect();
        let tree = self.delivered_tree(&mut agents_own).await?;
        let omissions = [
            omission("as git repositories of their own", &repositories),
            omission("as git refuses them", &refused),
            omission(
                "as git ignores them and the plan does not name them",
                &ignored,
            ),
            omission(
                "the new files in these folders that the set-up made",
                &among_setup,
            ),
            omission("as the agent's own files", &agents_own),
        ];

        let Some(patch) = self.patch(&tree).await? else {
            return Ok(None);
        };
        Ok(Some(Work {
            patch,
            lfs: self.repo.added_lfs(&self.base, &tree).await?,
            omissions: omissions.into_iter().flatten().collect(),
        }))
    }

    async fn indexed(&self) -> Result<HashSet<PathBuf>, GitError> {
        Ok(self.repo.list(&["--cached"]).await?.into_iter().collect())
    }

    /// `others` are the untracked paths that git does not ignore.
    async fn sort(&self, others: &[PathBuf]) -> Result<Untracked, GitError> {
        let mut sorted = Untracked::default();
        for path in others {
            let setup_folder = path
                .ancestors()
                .find(|folder| self.setup_folders.contains(*folder));
            match setup_folder {
                _ if self.is_agents_own(path) => {
                    self.written.contains(path) && sorted.agents_own.insert(path.clone())
                }
                _ if self.written.contains(path) || self.planned.contains(path) => {
                    sorted.new.insert(path.clone())
                }
                _ if self.setup_files.contains(path) => continue,
                Some(folder) => sorted.among_setup.insert(folder.into()),
                None if is_folder(path) => sorted.repositories.insert(path.clone()),
                None => sorted.new.insert(path.clone()),
            };
        }

        // A path inside a submodule has that as a tracked ancestor.
        let tracked = self.indexed().await?;
        let is_untracked = |path: &&PathBuf| {
            self.repo.has_file(path) && !path.ancestors().any(|part| tracked.contains(part))
        };
        sorted
            .new
            .extend(self.planned.iter().filter(is_untracked).cloned());
        let is_ignored = |path: &&PathBuf| {
            !sorted.new.contains(*path)
                && !sorted.agents_own.contains(*path)
                && !sorted
                    .repositories
                    .iter()
                    .any(|inner| path.starts_with(inner))
        };
        sorted.ignored = self
            .written
            .iter()
            .filter(is_untracked)
            .filter(is_ignored)
            .cloned()
            .collect();
        Ok(sorted)
    }

    async fn patch(&self, tree: &str) -> anyhow::Result<Option<String>> {
        let options = [
            "diff-tree",
            "-r",
            "--patch",
            "--binary",
            "--full-index",
            "--no-renames",
        ];
        match self
            .repo
            .git(options.into_iter().chain([&*self.base, tree]))
            .feed(&b""[..])
            .await
        {
            Ok(patch) if patch.len() <= limits::PATCH_BYTES => {
                Ok(Some(BASE64_STANDARD.encode(patch)))
            }
            Ok(_) | Err(GitError::TooMuchOutput) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// The tree at the start, with what has changed in the index since the set-up. `left_out` gets the tracked files
    /// that an agent has changed for itself.
    async fn delivered_tree(&self, left_out: &mut BTreeSet<PathBuf>) -> anyhow::Result<String> {
        let now = self.repo.git(["write-tree"]).text().await?;
        if self.by_setup.is_empty() && self.agents_own.is_empty() {
            return Ok(now);
        }

        let mut entries = Vec::new();
        let mut set = |path: &PathBuf, Entry { mode, id }: &Entry| {
            entries.extend(format!("{mode} {id}\t").as_bytes());
            entries.extend(listed([path]));
        };
        for change in self
            .claimed
            .iter()
            .filter_map(|path| self.by_setup.get(path))
        {
            set(&change.path, &change.after);
        }
        for change in self
            .repo
            .differences(&["diff-tree", &self.after_setup, &now])
            .await?
        {
            if self.is_agents_own(&change.path) {
                left_out.insert(change.path);
                continue;
            }
            let merged = match self
                .by_setup
                .get(&change.path)
                .filter(|_| !self.claimed.contains(&change.path))
            {
                Some(earlier) => {
                    self.merge([&earlier.before, &change.before, &change.after])
                        .await?
                }
                None => None,
            };
            set(&change.path, &merged.unwrap_or(change.after));
        }

        let git = |arguments: &[&str]| {
            self.repo
                .git(arguments.iter().copied())
                .env("GIT_INDEX_FILE", self.repo.scratch("delivered"))
        };
        git(&["read-tree", &self.start]).text().await?;
        git(&["update-index", "-z", "--index-info"])
            .feed(&entries[..])
            .await?;
        Ok(git(&["write-tree"]).text().await?)
    }

    /// A file as it was at the start, after the set-up, and now: the first, with the change from the second to the third.
    /// `None` where that change rests on the set-up's, and so needs it.
    async fn merge(&self, versions: [&Entry; 3]) -> anyhow::Result<Option<Entry>> {
        if !versions.iter().all(|version| version.is_file()) {
            return Ok(None);
        }
        let mut files = Vec::new();
        for (number, version) in versions.iter().enumerate() {
            let file = self.repo.scratch(&format!("version-{number}"));
            fs::write(
                &file,
                self.repo
                    .git(["cat-file", "blob", &version.id])
                    .feed(&b""[..])
                    .await?,
            )?;
            files.push(file.to_string_lossy().into_owned());
        }
        let merge = self.repo.git(
            ["merge-file", "--stdout"]
                .into_iter()
                .chain(files.iter().map(String::as_str)),
        );
        let Ok(merged) = merge.feed(&b""[..]).await else {
            return Ok(None);
        };
        let id = self
            .repo
            .git(["hash-object", "-w", "--stdin"])
            .feed(&merged[..])
            .await?;
        let [original, after_setup, now] = versions;
        let mode = if now.mode == after_setup.mode {
            &original.mode
        } else {
            &now.mode
        };
        Ok(Some(Entry {
            mode: mode.clone(),
            id: String::from_utf8_lossy(&id).trim().into(),
        }))
    }

    /// Puts the files back as the latest [`Self::work`] found them. Those that git ignores stay.
    pub async fn undo_since_work(&self) -> Result<(), GitError> {
        let changes = self.repo.differences(&["diff-files"]).await?;
        let changed = changes
            .iter()
            .filter(|change| !change.before.is_submodule())
            .map(|change| &change.path);
        let restore = self
            .repo
            .git(["checkout-index", "--force", "--index", "-z", "--stdin"]);
        restore.feed(&listed(changed)[..]).await?;

        let is_setups = |path: &Path| {
            path.ancestors()
                .any(|folder| self.setup_folders.contains(folder))
        };
        for path in self.repo.list(&OTHERS).await? {
            if !self.passed_over.contains(&path) && !is_setups(&path) {
                let remove = if is_folder(&path) {
                    fs::remove_dir_all
                } else {
                    fs::remove_file
                };
                let _ = remove(self.repo.root.join(path));
            }
        }
        Ok(())
    }
}

/// As git lists it.
fn is_folder(path: &Path) -> bool {
    path.as_os_str().as_bytes().ends_with(b"/")
}

fn omission(why: &str, paths: &BTreeSet<PathBuf>) -> Option<String> {
    let names = paths
        .iter()
        .map(|path| code_span(&text::one_line(&path.to_string_lossy(), 200)));
    (!paths.is_empty()).then(|| format!("Not delivered, {why}: {}.", text::list(names, 10)))
}
