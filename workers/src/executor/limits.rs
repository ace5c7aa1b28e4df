//! The memory, processes and disk of a local run.
//!
//! A cgroup holds a run to the first two where the worker may make one. Otherwise the worker counts the run's
//! processes itself, and rlimits catch what grows faster than it looks. Files are always counted.

mod cgroup;
mod processes;

use std::{
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use planloop_domain::{ids::RunId, run::Rlimits};

use self::cgroup::Cgroup;

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Counting files takes at most this share of a core, however many there are.
const WALK_SHARE: u32 = 20;

/// `None` is no limit.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub memory_bytes: Option<u64>,
    /// Threads count as processes.
    pub processes: Option<u64>,
    pub disk_bytes: Option<u64>,
    pub may_use_cgroups: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Resource {
    Memory,
    Processes,
    Disk,
}

/// The limits of one runner.
pub(super) struct Fence {
    limits: Limits,
    cgroup: Option<Cgroup>,
}

impl Limits {
    pub(super) fn fence(self, run: RunId) -> Fence {
        let cgroup = self
            .may_use_cgroups
            .then(|| Cgroup::create(run, &self).ok())
            .flatten();
        Fence {
            limits: self,
            cgroup,
        }
    }

    /// A sentence for the operator, from a trial.
    pub(super) async fn describe(self) -> String {
        let trial = RunId::generate();
        let means = match self.fence(trial).cgroup {
            Some(cgroup) => format!("cgroups {}", cgroup.version()),
            None => "rlimits and counting, with no cgroup".into(),
        };
        clear(trial).await;
        format!("Memory and processes are limited by {means}.")
    }

    fn explain(&self, exceeded: Resource) -> String {
        let megabytes = |bytes: Option<u64>| bytes.unwrap_or_default() >> 20;
        match exceeded {
            Resource::Memory => format!(
                "The run ran out of memory: its limit is {} MB (PLANLOOP_RUN_MEMORY_MB).",
                megabytes(self.memory_bytes)
            ),
            Resource::Processes => format!(
                "The run started too many processes: its limit is {} (PLANLOOP_RUN_PROCESSES).",
                self.processes.unwrap_or_default()
            ),
            Resource::Disk => format!(
                "The run filled its disk: its limit is {} MB (PLANLOOP_RUN_DISK_MB).",
                megabytes(self.disk_bytes)
            ),
        }
    }
}

/// Ends whatever is left in the run's cgroups, and removes them.
pub(super) async fn clear(run: RunId) {
    let _ = tokio::task::spawn_blocking(move || cgroup::remove_all_of(run)).await;
}

impl Fence {
    /// The files to which the runner must write its id before it starts.
    pub fn entrances(&self) -> Vec<PathBuf> {
        self.cgroup.iter().flat_map(Cgroup::entrances).collect()
    }

    /// They lie above the limits. A program that an rlimit stops only sees some call fail, and the reason is lost.
    ///
    /// Memory has none: that would count what is only reserved, and sanitizers reserve terabytes.
    pub fn rlimits(&self, sandboxed: bool) -> Rlimits {
        // Outside a user namespace, it would count every process of the worker's user.
        let counts_processes = sandboxed && self.cgroup.is_none();
        Rlimits {
            processes: self
                .limits
                .processes
                .filter(|_| counts_processes)
                .map(|limit| limit * 2),
            file_bytes: self.limits.disk_bytes.map(|limit| limit + (1 << 20)),
        }
    }

    /// The limit that the kernel has enforced, if any, as the run's error.
    pub fn enforced(&self) -> Option<String> {
        Some(self.limits.explain(self.cgroup.as_ref()?.exceeded()?))
    }

    /// Returns the run's error once the runner with this process id, or what it has started, passes a limit.
    pub async fn breach(&self, runner: u32, folder: &Path) -> String {
        let exceeded = tokio::select! {
            exceeded = self.watch_processes(runner) => exceeded,
            () = self.watch_files(folder) => Resource::Disk,
        };
        self.limits.explain(exceeded)
    }

    async fn watch_processes(&self, runner: u32) -> Resource {
        let limits = self.limits;
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let exceeded = match &self.cgroup {
                Some(cgroup) => cgroup.exceeded(),
                None => tokio::task::spawn_blocking(move || processes::exceeded(runner, &limits))
                    .await
                    .ok()
                    .flatten(),
            };
            if let Some(exceeded) = exceeded {
                return exceeded;
            }
        }
    }

    async fn watch_files(&self, folder: &Path) {
        let Some(limit) = self.limits.disk_bytes else {
            return std::future::pending().await;
        };
        let mut pause = LOOK_EVERY;
        loop {
            tokio::time::sleep(pause).await;
            let began = Instant::now();
            let folder = folder.to_owned();
            let used = tokio::task::spawn_blocking(move || disk_use(&folder)).await;
            if used.is_ok_and(|used| used > limit) {
                return;
            }
            pause = (began.elapsed() * WALK_SHARE).max(2 * LOOK_EVERY);
        }
    }
}

/// A file with several names counts once, in shares.
fn disk_use(folder: &Path) -> u64 {
    let share = |entry: walkdir::Result<walkdir::DirEntry>| -> io::Result<u64> {
        let file = entry?.metadata()?;
        let names = if file.is_dir() {
            1
        } else {
            file.nlink().max(1)
        };
        Ok(file.blocks() * 512 / names)
    };
    walkdir::WalkDir::new(folder)
        .into_iter()
        .flat_map(share)
        .sum()
}
