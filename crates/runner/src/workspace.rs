//! A checkout and a home, with the repository's set-up done in them. Runs and proofs both begin here.

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::Context;
use backon::{ConstantBuilder, Retryable};
use planloop_domain::run::{Brief, Warmth, variables};

use crate::{
    gateway::Gateway,
    log::Log,
    proxy,
    shell::{Finished, Shell},
    strays, warm,
    worktree::{Ledger, Worktree},
};

const SET_UP_LIMIT: Duration = Duration::from_secs(30 * 60);

pub(crate) struct Folders {
    pub run: PathBuf,
    pub repo: PathBuf,
    pub home: PathBuf,
    pub private: PathBuf,
}

pub(crate) struct Workspace {
    pub tree: Worktree,
    pub ledger: Ledger,
    pub shell: Shell,
    pub failed_setup: Option<Finished>,
}

/// All that is needed to make a workspace, perhaps twice.
pub(crate) struct Site<'a> {
    pub gateway: &'a Gateway,
    pub log: &'a Log,
    pub brief: &'a Brief,
    pub folders: &'a Folders,
    /// The patch of the work that the run goes on from.
    pub kept: &'a str,
}

/// However the run ends, none of its processes outlives it.
impl Drop for Folders {
    fn drop(&mut self) {
        strays::end(self);
    }
}

impl Folders {
    pub fn within(run: PathBuf) -> Self {
        Self {
            repo: run.join("repo"),
            home: run.join("home"),
            private: run.join("runner"),
            run,
        }
    }

    pub fn make_afresh(&self) -> anyhow::Result<()> {
        strays::end(self);
        for folder in [&self.repo, &self.home, &self.private] {
            let made = remove(folder).and_then(|()| fs::create_dir_all(folder));
            made.with_context(|| format!("{} could not be created", folder.display()))?;
        }
        Ok(())
    }
}

fn remove(folder: &Path) -> io::Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    // Some package managers leave folders without write permission.
    for inner in walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_dir())
    {
        fs::set_permissions(inner.path(), fs::Permissions::from_mode(0o700))?;
    }
    fs::remove_dir_all(folder)
}

impl Site<'_> {
    pub async fn prepare(&self) -> anyhow::Result<Workspace> {
        let Self { log, brief, .. } = self;
        log.line(format!(
            "Checking out {} at {}",
            brief.repo, brief.base_commit
        ));
        brief.checkout.gaps.iter().for_each(|gap| log.line(gap));
        let mut variables = vec![
            ("HOME".into(), self.folders.home.to_string_lossy().into()),
            ("CI".into(), "true".into()),
        ];
        variables.extend(proxy::start().await?);
        variables.extend(brief.environment.env.clone());
        let warmth = match std::env::var_os(variables::UNSANDBOXED) {
            Some(_) => Warmth::default(),
            None => brief.warmth,
        };

        let mut workspace = self.check_out(&variables).await?;
        if warmth.is_cached && !self.kept_work_changes_cache_key(&workspace).await? {
            if self.start_warm(&mut workspace).await? {
                return Ok(workspace);
            }
            drop(workspace);
            workspace = self.check_out(&variables).await?;
        }

        warm::note_origin(self.folders, &brief.base_commit)?;
        self.set_up(&mut workspace).await?;
        if let (Some(bytes), None) = (warmth.room, &workspace.failed_setup) {
            let began = Instant::now();
            log.line(
                match warm::save(self.gateway, self.folders, &workspace.tree, bytes).await {
                    Ok(bytes) => format!(
                        "Saved {} MB to the warm cache in {}.",
                        bytes.div_ceil(1 << 20),
                        since(began)
                    ),
                    Err(error) => format!("What the set-up left is not cached: {error:#}"),
                },
            );
        }
        Ok(workspace)
    }

    /// The entry was chosen by the commit, so it knows nothing of a dependency that the kept work adds.
    async fn kept_work_changes_cache_key(&self, workspace: &Workspace) -> anyhow::Result<bool> {
        if self.kept.is_empty() {
            return Ok(false);
        }
        let key_files = self.brief.environment.cache_files()?;
        let kept_files = workspace
            .tree
            .top
            .changed_from(&self.brief.base_commit)
            .await?;
        Ok(kept_files.iter().any(|path| key_files.is_match(path)))
    }

    /// Returns whether that worked. Whatever goes wrong with the cache must cost only time.
    async fn start_warm(&self, workspace: &mut Workspace) -> anyhow::Result<bool> {
        let began = Instant::now();
        if let Err(error) = warm::restore(self.gateway, self.folders).await {
            self.log
                .line(format!("The warm cache could not be restored: {error:#}"));
            return Ok(false);
        }
        // This fails where the history lacks the cache's commit, and all is then rebuilt.
        let _ = warm::spare_rebuilds(self.folders, &workspace.tree).await;
        self.log
            .line(format!("Restored the warm cache in {}.", since(began)));

        self.set_up(workspace).await?;
        if workspace.failed_setup.is_some() {
            self.log
                .line("The set-up failed on top of the warm cache, and is tried again without it.");
        }
        Ok(workspace.failed_setup.is_none())
    }

    async fn check_out(&self, variables: &[(String, String)]) -> anyhow::Result<Workspace> {
        let Self { brief, folders, .. } = self;
        let create = || async {
            folders.make_afresh()?;
            Worktree::create(
                self.gateway,
                brief,
                self.kept,
                &folders.repo,
                &folders.private,
            )
            .await
        };
        // A download breaks off if its gateway stops.
        let tree = create
            .retry(ConstantBuilder::new().with_max_times(2))
            .await?;
        Ok(Workspace {
            ledger: Ledger::open(tree.top.clone(), &brief.base_commit, &brief.planned_files)
                .await?,
            shell: Shell::new(tree.root.clone(), variables.into(), self.log.clone()),
            tree,
            failed_setup: None,
        })
    }

    async fn set_up(&self, workspace: &mut Workspace) -> anyhow::Result<()> {
        let Some(script) = &self.brief.environment.setup else {
            return Ok(());
        };
        let began = Instant::now();
        let limit = SET_UP_LIMIT.min(Duration::from_secs(self.brief.seconds_left));
        let finished = workspace.shell.set_up(script, limit).await?;
        self.log.line(format!("The set-up took {}.", since(began)));
        workspace.failed_setup = Some(finished).filter(|finished| finished.exit_code != Some(0));
        Ok(())
    }
}

fn since(began: Instant) -> String {
    format!("{:.2} s", began.elapsed().as_secs_f32())
}
