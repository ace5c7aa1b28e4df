//! Packing what the set-up has left in the home and among the ignored files, and unpacking it for a later run.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use planloop_repo::archive::{self, Archive, Builder};
use walkdir::{DirEntry, WalkDir};

use crate::{gateway::Gateway, workspace::Folders, worktree::Worktree};

/// Holds the commit that the cache is made on. Its time is from before the set-up.
fn stamp(folders: &Folders) -> PathBuf {
    folders.private.join("cached-commit")
}

/// Before a set-up whose result may be saved.
pub(crate) fn note_origin(folders: &Folders, commit: &str) -> io::Result<()> {
    fs::write(stamp(folders), commit)
}

/// Build tools go by times, and would take every file of a fresh checkout for newer than what was built from it. This
/// gives the files that are as the cache's commit had them the time that they had then.
pub(crate) async fn spare_rebuilds(folders: &Folders, tree: &Worktree) -> anyhow::Result<()> {
    let stamp = stamp(folders);
    tree.top
        .backdate(
            &fs::read_to_string(&stamp)?,
            fs::metadata(&stamp)?.modified()?,
        )
        .await
}

pub(crate) async fn restore(gateway: &Gateway, folders: &Folders) -> anyhow::Result<()> {
    let folder = folders.run.clone();
    Ok(
        archive::read(gateway.download("cache").await?, move |archive| {
            unpack(archive, &folder)
        })
        .await?,
    )
}

fn unpack(archive: &mut Archive, folder: &Path) -> io::Result<()> {
    for entry in archive.entries()? {
        let mut entry = entry?;
        // The commit may track a file that the cache's commit ignored.
        if fs::symlink_metadata(folder.join(entry.path()?)).is_err() {
            entry.unpack_in(folder)?;
        }
    }
    Ok(())
}

/// Returns the size of the files, which are not sent if that is above `limit`.
pub(crate) async fn save(
    gateway: &Gateway,
    folders: &Folders,
    tree: &Worktree,
    limit: u64,
) -> anyhow::Result<u64> {
    let mut tops = tree.ignored().await?;
    tops.extend([folders.home.clone(), stamp(folders)]);
    let entries = tokio::task::spawn_blocking(move || walk(&tops)).await?;
    let bytes = entries
        .iter()
        .flat_map(DirEntry::metadata)
        .map(|file| file.len() + 1024)
        .sum();
    anyhow::ensure!(
        bytes <= limit,
        "it has {} MB, and one entry may have {} MB, which is half of PLANLOOP_WARM_CACHE_MB",
        bytes >> 20,
        limit >> 20
    );

    let folder = folders.run.clone();
    let fill = move |archive: &mut Builder| {
        entries
            .iter()
            .try_for_each(|entry| add(archive, entry, &folder))
    };
    gateway.save_cache(archive::write(fill)).await?;
    Ok(bytes)
}

fn walk(tops: &[PathBuf]) -> Vec<DirEntry> {
    tops.iter()
        .flat_map(|top| WalkDir::new(top).follow_root_links(false))
        .flatten()
        .collect()
}

/// A server that the set-up has started may be changing its files meanwhile.
fn add(archive: &mut Builder, entry: &DirEntry, folder: &Path) -> io::Result<()> {
    let name = entry
        .path()
        .strip_prefix(folder)
        .map_err(io::Error::other)?;
    let Ok(facts) = entry.metadata() else {
        return Ok(());
    };
    let mut header = tar::Header::new_gnu();
    header.set_metadata(&facts);
    if facts.is_dir() {
        // Some package managers leave folders that nothing could be unpacked into.
        header.set_mode(facts.permissions().mode() | 0o700);
        archive.append_data(&mut header, name, io::empty())
    } else if facts.is_symlink() {
        archive.append_link(&mut header, name, fs::read_link(entry.path())?)
    } else if facts.is_file()
        && let Ok(file) = File::open(entry.path())
    {
        archive.append_data(
            &mut header,
            name,
            file.chain(io::repeat(0)).take(facts.len()),
        )
    } else {
        Ok(())
    }
}
