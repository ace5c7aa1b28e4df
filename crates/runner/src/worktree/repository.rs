//! One checked-out repository: the outermost, or a submodule.
//!
//! Its files have two git directories. Commands get a usual `.git`, to do with as they like. The runner uses its own,
//! so no commit, branch, hook, setting or left-over lock of theirs changes what it sees.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    ffi::OsStr,
    fs,
    io::{self, Write},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use planloop_domain::lfs::Oid;
use planloop_repo::{
    git::{Git, GitError},
    pointers,
};

use crate::lfs;

const OWN_CONFIG: &str = "[checkout]\n\tworkers = 0\n";
const COMMANDS_CONFIG: &str = "[user]\n\tname = planloop\n\temail = planloop@localhost\n";

#[derive(Clone)]
pub(crate) struct Repository {
    pub root: PathBuf,
    own_git: PathBuf,
}

/// A path whose entry differs between two trees, or between the index and the files.
pub(super) struct Difference {
    pub path: PathBuf,
    pub before: Entry,
    pub after: Entry,
}

#[derive(Clone, PartialEq)]
pub(super) struct Entry {
    /// All zeros where there is none.
    pub mode: String,
    pub id: String,
}

impl Entry {
    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

/// Paths as git takes them with `-z`.
pub(super) fn listed<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    let fields = paths
        .into_iter()
        .flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]);
    fields.flatten().copied().collect()
}

impl Repository {
    /// An empty one, whose HEAD is to be `commit`.
    pub async fn init(
        root: PathBuf,
        own_git: PathBuf,
        commit: &str,
        lfs: &lfs::Store,
    ) -> anyhow::Result<Self> {
        fs::create_dir_all(&root)?;
        fs::create_dir_all(&own_git)?;
        Git::new(&own_git, ["init", "--quiet", "--bare", "--template="])
            .text()
            .await?;
        fs::write(own_git.join("HEAD"), format!("{commit}\n"))?;

        append(&own_git.join("config"), &(lfs.git_config()? + OWN_CONFIG))?;
        Ok(Self { root, own_git })
    }

    pub fn git<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Git {
        Git::new(&self.root, arguments)
            .env("GIT_DIR", &self.own_git)
            .env("GIT_WORK_TREE", &self.root)
    }

    /// The LFS objects to which `to` adds pointers.
    pub(super) async fn added_lfs(&self, from: &str, to: &str) -> Result<BTreeSet<Oid>, GitError> {
        pointers::added(|arguments| self.git(arguments.iter().copied()), from, to).await
    }

    /// A place for a file of the runner's own.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.own_git.join(name)
    }

    pub fn take_packs(&self, folder: &Path) -> io::Result<()> {
        link_all(folder, &self.own_git.join("objects/pack"))
    }

    pub fn cut_history_at(&self, commit: &str) -> io::Result<()> {
        fs::write(self.own_git.join("shallow"), format!("{commit}\n"))
    }

    /// Writes the files of the index, and gives commands their `.git`.
    pub async fn check_out(
        &self,
        commit: &str,
        tags: &BTreeMap<String, String>,
        lfs: &lfs::Store,
    ) -> anyhow::Result<()> {
        self.git(["checkout-index", "--all", "--force", "--index"])
            .text()
            .await?;

        Git::new(
            &self.root,
            ["init", "--quiet", "--template=", "--initial-branch=work"],
        )
        .text()
        .await?;
        let git = self.root.join(".git");
        for folder in ["hooks", "info"] {
            fs::create_dir_all(git.join(folder))?;
        }
        link_all(
            &self.own_git.join("objects/pack"),
            &git.join("objects/pack"),
        )?;
        for name in ["index", "shallow"]
            .into_iter()
            .filter(|name| self.scratch(name).exists())
        {
            fs::copy(self.scratch(name), git.join(name))?;
        }
        // Kept work has added objects that are in no pack.
        for folder in fs::read_dir(self.own_git.join("objects"))? {
            let folder = folder?;
            if folder.file_name().len() == 2 {
                link_all(
                    &folder.path(),
                    &git.join("objects").join(folder.file_name()),
                )?;
            }
        }
        let tags: String = tags
            .iter()
            .map(|(name, id)| format!("{id} {name}\n"))
            .collect();
        fs::write(git.join("packed-refs"), tags)?;
        fs::write(git.join("refs/heads/work"), format!("{commit}\n"))?;
        Ok(append(
            &git.join("config"),
            &(lfs.git_config()? + COMMANDS_CONFIG),
        )?)
    }

    /// The paths in which the index differs from `commit`.
    pub async fn changed_from(&self, commit: &str) -> Result<HashSet<PathBuf>, GitError> {
        let changes = self
            .differences(&["diff-index", "--cached", commit])
            .await?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    }

    /// Gives `time` to the files that are the same in `commit`.
    pub async fn backdate(&self, commit: &str, time: SystemTime) -> anyhow::Result<()> {
        let changed = self.changed_from(commit).await?;
        // Other attributes can make other bytes of the same blob.
        if changed.iter().any(|path| path.ends_with(".gitattributes")) {
            return Ok(());
        }
        let unchanged = self
            .list(&["--cached"])
            .await?
            .into_iter()
            .filter(|path| !changed.contains(path));
        for file in unchanged.map(|path| self.root.join(path)) {
            if fs::symlink_metadata(&file)?.is_file() {
                fs::File::open(file)?.set_modified(time)?;
            }
        }
        self.git(["update-index", "-q", "--ignore-submodules", "--refresh"])
            .text()
            .await?;
        fs::copy(self.scratch("index"), self.root.join(".git/index"))?;
        Ok(())
    }

    /// What `git ls-files` lists with these options. A repository inside this one ends in a slash.
    pub async fn list(&self, options: &[&str]) -> Result<Vec<PathBuf>, GitError> {
        let output = self
            .git([&["ls-files", "-z"], options].concat())
            .feed(&b""[..])
            .await?;
        Ok(fields(&output)
            .map(|path| OsStr::from_bytes(path).into())
            .collect())
    }

    /// Runs `diff-files`, `diff-index` or `diff-tree`.
    pub(super) async fn differences(&self, command: &[&str]) -> Result<Vec<Difference>, GitError> {
        let arguments = [
            &command[..1],
            &[
                "-r",
                "-z",
                "--raw",
                "--no-renames",
                "--ignore-submodules=dirty",
            ],
            &command[1..],
        ];
        let output = self.git(arguments.concat()).feed(&b""[..]).await?;
        let fields: Vec<_> = fields(&output).collect();
        let difference = |pair: &[&[u8]]| {
            let facts: Vec<_> = str::from_utf8(pair[0])
                .ok()?
                .strip_prefix(':')?
                .split(' ')
                .collect();
            let entry = |side: usize| {
                Some(Entry {
                    mode: facts.get(side)?.to_string(),
                    id: facts.get(side + 2)?.to_string(),
                })
            };
            Some(Difference {
                path: OsStr::from_bytes(pair[1]).into(),
                before: entry(0)?,
                after: entry(1)?,
            })
        };
        Ok(fields.chunks_exact(2).filter_map(difference).collect())
    }
}

fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|byte| *byte == 0)
        .filter(|field| !field.is_empty())
}

fn link_all(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for file in fs::read_dir(from)? {
        let file = file?;
        fs::hard_link(file.path(), to.join(file.file_name()))?;
    }
    Ok(())
}

fn append(file: &Path, text: &str) -> io::Result<()> {
    fs::File::options()
        .append(true)
        .open(file)?
        .write_all(text.as_bytes())
}
