//! A cgroup for one runner, under either version of the kernel's interface.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use planloop_domain::ids::RunId;
use rustix::process::{Pid, Signal, kill_process};

use super::{Limits, Resource};

const ROOT: &str = "/sys/fs/cgroup";
const NAME: &str = "planloop-run-";
/// A group is empty for far less than this before its runner joins it.
const JOINING_TIME: Duration = Duration::from_secs(600);
/// Killed processes take a moment to leave.
const REMOVAL_TRIES: usize = 100;

/// Version 1 has a tree for each controller. In version 2, both are the same folder.
pub(super) struct Cgroup {
    memory: PathBuf,
    pids: PathBuf,
}

impl Cgroup {
    /// The group under which those of runs are made.
    fn parent() -> Option<Self> {
        let own = fs::read_to_string("/proc/self/cgroup").ok()?;
        let place = |controller: &str| {
            let path = own.lines().find_map(|line| {
                line.split_once(':')?
                    .1
                    .strip_prefix(controller)?
                    .strip_prefix(":/")
            })?;
            Some(Path::new(ROOT).join(controller).join(path))
        };
        if let Some((memory, pids)) = place("memory").zip(place("pids")) {
            return Some(Self { memory, pids });
        }
        // Only the root may both hold processes and limit its children. So under systemd, the worker must be in a
        // subgroup of a delegated unit. A slice is systemd's own, and a run there would escape its service.
        let passes_on = |group: &&Path| {
            group.extension() != Some("slice".as_ref())
                && fs::write(group.join("cgroup.subtree_control"), "+memory +pids").is_ok()
        };
        let group = place("")?.ancestors().take(2).find(passes_on)?.to_owned();
        Some(Self {
            memory: group.clone(),
            pids: group,
        })
    }

    pub fn create(run: RunId, limits: &Limits) -> io::Result<Self> {
        let parent = Self::parent().ok_or(io::ErrorKind::Unsupported)?;
        // Each runner has its own, which starts with no count of what an earlier one exceeded.
        let name = format!("{}{}", prefix(run), uuid::Uuid::new_v4().simple());
        let group = Self {
            memory: parent.memory.join(&name),
            pids: parent.pids.join(&name),
        };
        group.set_up(limits).inspect_err(|_| {
            group
                .folders()
                .for_each(|folder| _ = fs::remove_dir(folder))
        })?;
        Ok(group)
    }

    fn set_up(&self, limits: &Limits) -> io::Result<()> {
        self.folders().try_for_each(fs::create_dir)?;
        if let Some(bytes) = limits.memory_bytes {
            let (memory, swap, swap_bytes) = match self.is_unified() {
                true => ("memory.max", "memory.swap.max", 0),
                false => (
                    "memory.limit_in_bytes",
                    "memory.memsw.limit_in_bytes",
                    bytes,
                ),
            };
            fs::write(self.memory.join(memory), bytes.to_string())?;
            // Not every kernel accounts for swap.
            let _ = fs::write(self.memory.join(swap), swap_bytes.to_string());
        }
        if let Some(count) = limits.processes {
            fs::write(self.pids.join("pids.max"), count.to_string())?;
        }
        // Making a group and joining it take different rights.
        let mut trial = std::process::Command::new("/bin/sh");
        trial
            .args(["-c", r#"for file; do echo $$ >"$file" || exit; done"#, "sh"])
            .args(self.entrances());
        match trial.output()?.status.success() {
            true => Ok(()),
            false => Err(io::ErrorKind::PermissionDenied.into()),
        }
    }

    fn is_unified(&self) -> bool {
        self.memory == self.pids
    }

    pub fn version(&self) -> &'static str {
        if self.is_unified() { "v2" } else { "v1" }
    }

    fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.memory, &self.pids]
            .into_iter()
            .skip(self.is_unified().into())
    }

    pub fn entrances(&self) -> impl Iterator<Item = PathBuf> {
        self.folders().map(|folder| folder.join("cgroup.procs"))
    }

    pub fn exceeded(&self) -> Option<Resource> {
        let has_happened = |file: PathBuf, event: &str| {
            let counts = fs::read_to_string(file).unwrap_or_default();
            counts
                .lines()
                .filter_map(|line| line.split_once(' '))
                .any(|(name, count)| name == event && count != "0")
        };
        let memory = if self.is_unified() {
            "memory.events"
        } else {
            "memory.oom_control"
        };
        if has_happened(self.pids.join("pids.events"), "max") {
            Some(Resource::Processes)
        } else {
            has_happened(self.memory.join(memory), "oom_kill").then_some(Resource::Memory)
        }
    }
}

fn prefix(run: RunId) -> String {
    format!("{NAME}{}-", run.0.simple())
}

pub(super) fn remove_all_of(run: RunId) {
    let Some(parent) = Cgroup::parent() else {
        return;
    };
    let groups = parent.folders().flat_map(fs::read_dir).flatten().flatten();
    for group in groups {
        let name = group.file_name().to_string_lossy().into_owned();
        let age = || {
            group
                .metadata()
                .and_then(|facts| facts.modified())
                .ok()?
                .elapsed()
                .ok()
        };
        if name.starts_with(&prefix(run)) {
            remove(&group.path());
        } else if name.starts_with(NAME) && age() > Some(JOINING_TIME) {
            // Left by a worker that was killed, if it is empty. If it is not, this fails.
            let _ = fs::remove_dir(group.path());
        }
    }
}

fn remove(group: &Path) {
    for _ in 0..REMOVAL_TRIES {
        if fs::remove_dir(group).is_ok() || !group.exists() {
            return;
        }
        let members = fs::read_to_string(group.join("cgroup.procs")).unwrap_or_default();
        for member in members
            .lines()
            .filter_map(|id| Pid::from_raw(id.parse().ok()?))
        {
            let _ = kill_process(member, Signal::KILL);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    tracing::warn!(group = %group.display(), "a run's cgroup could not be removed");
}
