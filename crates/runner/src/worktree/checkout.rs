//! Making a run's checkout from what the gateway sends.

use std::{fs, path::Path};

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use planloop_domain::{checkout, run::Brief};
use planloop_repo::archive;

use super::{Worktree, repository::Repository};
use crate::{gateway::Gateway, lfs::Store};

impl Worktree {
    /// The brief's commit at `root`, with `kept` work on top. `private` is for what commands have no use for.
    pub async fn create(
        gateway: &Gateway,
        brief: &Brief,
        kept: &str,
        root: &Path,
        private: &Path,
    ) -> anyhow::Result<Self> {
        let parts = private.join("parts");
        let lfs = Store(parts.join(checkout::LFS));
        fs::create_dir_all(&lfs.0)?;
        let target = parts.clone();
        let unpacking = archive::read(gateway.download("checkout").await?, |archive| {
            archive.unpack(target)
        });
        unpacking.await.context("the checkout could not be read")?;

        let commit = &brief.base_commit;
        let top = Repository::init(root.into(), private.join("git"), commit, &lfs).await?;
        if brief.checkout.has_history {
            top.take_packs(&parts.join(checkout::HISTORY))?;
        } else {
            top.cut_history_at(commit)?;
            let pack = gateway.download("snapshot").await?;
            top.git(["index-pack", "--stdin"])
                .feed(pack)
                .await
                .context("the snapshot could not be read")?;
        }
        top.git(["read-tree", commit]).text().await?;
        restore(gateway, &top, commit, kept, &lfs)
            .await
            .context("the earlier work could not be restored")?;
        top.check_out(commit, &brief.checkout.tags, &lfs).await?;

        let mut submodules = Vec::new();
        for (number, module) in brief.checkout.submodules.iter().enumerate() {
            // git has made an empty folder for it, unless the kept work removes it.
            let folder = root.join(&module.path);
            if !fs::symlink_metadata(&folder).is_ok_and(|found| found.is_dir()) {
                continue;
            }
            let inner = Repository::init(
                folder,
                private.join(format!("git-{number}")),
                &module.commit,
                &lfs,
            )
            .await?;
            inner.take_packs(&parts.join(checkout::MODULES).join(&module.commit))?;
            inner.cut_history_at(&module.commit)?;
            inner.git(["read-tree", &module.commit]).text().await?;
            inner
                .check_out(&module.commit, &Default::default(), &lfs)
                .await?;
            submodules.push(inner);
        }
        if !submodules.is_empty() {
            // Then `git submodule status` and `update` find them in order. It only warns of a missing remote.
            let _ = planloop_repo::git::Git::new(root, ["submodule", "--quiet", "init"])
                .text()
                .await;
        }
        Ok(Self {
            root: root.into(),
            top,
            submodules,
            lfs,
        })
    }
}

/// Adds kept work to the index, and its LFS content to the store.
async fn restore(
    gateway: &Gateway,
    top: &Repository,
    base: &str,
    patch: &str,
    store: &Store,
) -> anyhow::Result<()> {
    if patch.is_empty() {
        return Ok(());
    }
    let apply = top.git(["apply", "--cached", "--whitespace=nowarn"]);
    apply.feed(&BASE64_STANDARD.decode(patch)?[..]).await?;

    let tree = top.git(["write-tree"]).text().await?;
    for oid in top.added_lfs(base, &tree).await? {
        if !store.object(&oid).exists()
            && let Some(content) = gateway.lfs_content(&oid).await?
        {
            fs::write(store.object(&oid), content)?;
        }
    }
    Ok(())
}
