//! Finding LFS pointers among git's objects. `git` makes a call in the repository that holds them.

use std::collections::BTreeSet;

use planloop_domain::lfs::{Oid, POINTER_BYTES, Pointer};

use crate::git::{Git, GitError};

/// No pointer is shorter than its version and its id.
const SHORTEST: usize = 100;
const BLOBS_AT_A_TIME: usize = 20_000;

/// The objects that the pointers name which `to` has in place of something else in `from`.
pub async fn added(
    git: impl Fn(&[&str]) -> Git,
    from: &str,
    to: &str,
) -> Result<BTreeSet<Oid>, GitError> {
    let changes = git(&[
        "diff-tree",
        "-r",
        "-z",
        "--no-renames",
        "--diff-filter=AMT",
        from,
        to,
    ])
    .fields()
    .await?;
    let new_blob = |change: &String| {
        let facts: Vec<_> = change.split(' ').collect();
        facts
            .get(1)?
            .starts_with("100")
            .then_some(facts.get(3)?.to_string())
    };
    let blobs: Vec<_> = changes.iter().step_by(2).filter_map(new_blob).collect();
    Ok(read(git, &blobs)
        .await?
        .into_iter()
        .flatten()
        .map(|pointer| pointer.oid)
        .collect())
}

/// For each of these blobs, the pointer that it is.
pub(crate) async fn read(
    git: impl Fn(&[&str]) -> Git,
    blobs: &[String],
) -> Result<Vec<Option<Pointer>>, GitError> {
    let mut pointers = Vec::new();
    for batch in blobs.chunks(BLOBS_AT_A_TIME) {
        let sizes = git(&["cat-file", "--batch-check=%(objectsize)"])
            .feed(batch.join("\n").as_bytes())
            .await?;
        let could_be = |size: &str| {
            size.parse()
                .ok()
                .filter(|size| (SHORTEST..POINTER_BYTES).contains(size))
        };
        let sizes: Vec<Option<usize>> = String::from_utf8_lossy(&sizes)
            .lines()
            .map(could_be)
            .collect();

        let small = batch.iter().zip(&sizes).filter(|(_, size)| size.is_some());
        let small: String = small.flat_map(|(id, _)| [id, "\n"]).collect();
        // With an empty format, each blob stands between two newlines.
        let contents = git(&["cat-file", "--batch="])
            .feed(small.as_bytes())
            .await?;
        let mut rest = contents.as_slice();
        pointers.extend(
            sizes
                .into_iter()
                .map(|size| Pointer::parse(&rest.split_off(..size? + 2)?[1..=size?])),
        );
    }
    Ok(pointers)
}
