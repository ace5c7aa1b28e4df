//! Getting a run's work to the gateway, at checkpoints and at its end.

use std::{
    collections::BTreeSet,
    fs,
    time::{Duration, Instant},
};

use planloop_domain::{history::Entry, lfs::Oid, limits, run::Checkpoint};

use crate::{gateway::Gateway, lfs::Store, worktree::Work};

const CHECKPOINT_EVERY: Duration = Duration::from_secs(120);

pub(crate) struct Saving {
    store: Store,
    /// The objects that the forge has already, because the commit has pointers to them.
    on_forge: BTreeSet<Oid>,
    /// Those of the last patch that was saved. The gateway keeps no others.
    sent: BTreeSet<Oid>,
    last_checkpoint: Instant,
}

impl Saving {
    pub fn new(store: Store, on_forge: BTreeSet<Oid>) -> Self {
        Self {
            store,
            on_forge,
            sent: BTreeSet::new(),
            last_checkpoint: Instant::now(),
        }
    }

    /// Whether a checkpoint is due. If so, the time until the next one starts.
    pub fn take_turn(&mut self, step_is_done: bool) -> bool {
        let is_due = step_is_done || self.last_checkpoint.elapsed() >= CHECKPOINT_EVERY;
        if is_due {
            self.last_checkpoint = Instant::now();
        }
        is_due
    }

    fn new_objects(&self, work: &Work) -> BTreeSet<Oid> {
        let new = work.lfs.difference(&self.on_forge);
        new.filter(|oid| self.store.object(oid).exists())
            .cloned()
            .collect()
    }

    pub fn lfs_fits(&self, work: &Work) -> bool {
        let sizes = self
            .new_objects(work)
            .into_iter()
            .flat_map(|oid| fs::metadata(self.store.object(&oid)));
        sizes.map(|file| file.len()).sum::<u64>() <= limits::LFS_BYTES as u64
    }

    /// Sends the work's LFS content, and returns the rest of it in the form that the gateway takes.
    pub async fn pack(
        &mut self,
        gateway: &Gateway,
        work: Work,
        history: Vec<Entry>,
    ) -> anyhow::Result<Checkpoint> {
        let lfs = self.new_objects(&work);
        for oid in lfs.difference(&self.sent) {
            gateway
                .save_lfs(oid, tokio::fs::read(self.store.object(oid)).await?.into())
                .await?;
        }
        self.sent = lfs.clone();
        Ok(Checkpoint {
            patch: work.patch,
            history,
            lfs,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checkpoint_is_due_after_a_step_or_after_some_minutes_without_one() {
        let mut saving = Saving::new(Store("unused".into()), BTreeSet::new());
        assert_eq!(
            [false, true, false].map(|step| saving.take_turn(step)),
            [false, true, false]
        );
        saving.last_checkpoint -= CHECKPOINT_EVERY;
        assert_eq!(
            [false, false].map(|step| saving.take_turn(step)),
            [true, false]
        );
    }
}
