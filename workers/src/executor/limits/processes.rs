//! What a runner and its descendants use, counted from `/proc`.

use super::{Limits, Resource};

#[cfg(target_os = "linux")]
pub(super) fn exceeded(runner: u32, limits: &Limits) -> Option<Resource> {
    use std::collections::HashMap;

    use procfs::process::{Process, Stat, all_processes};

    let mut children: HashMap<i32, Vec<Stat>> = HashMap::new();
    for stat in all_processes().ok()?.flat_map(|process| process?.stat()) {
        children.entry(stat.ppid).or_default().push(stat);
    }
    let mut family = vec![Process::new(runner.try_into().ok()?).ok()?.stat().ok()?];
    let mut next = 0;
    while let Some(parent) = family.get(next).map(|stat| stat.pid) {
        family.extend(children.remove(&parent).unwrap_or_default());
        next += 1;
    }

    let threads: u64 = family
        .iter()
        .map(|stat| stat.num_threads.unsigned_abs())
        .sum();
    if limits.processes.is_some_and(|limit| threads > limit) {
        return Some(Resource::Processes);
    }
    // Resident sizes count a shared page once for each process. The true share is slow to read, so it comes second.
    let resident = |stat: &Stat| stat.rss * procfs::page_size();
    let share = |stat: &Stat| {
        let rollup = Process::new(stat.pid)
            .and_then(|process| process.smaps_rollup())
            .ok()?;
        rollup
            .memory_map_rollup
            .0
            .first()?
            .extension
            .map
            .get("Pss")
            .copied()
    };
    let limit = limits.memory_bytes?;
    let is_over = family.iter().map(resident).sum::<u64>() > limit
        && family
            .iter()
            .map(|stat| share(stat).unwrap_or_else(|| resident(stat)))
            .sum::<u64>()
            > limit;
    is_over.then_some(Resource::Memory)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn exceeded(_: u32, _: &Limits) -> Option<Resource> {
    None
}
