//! Where a branch parted from its base. The cache holds no history, so this asks the forge for the commits alone.

use crate::git::{Git, GitError, Remote};

/// The merge base of `head` and the branch `base`, or `None` if they share no history.
///
/// `earlier` was their merge base once. History before it is fetched only if it no longer is one of their ancestors.
pub async fn merge_base(
    remote: &Remote,
    base: &str,
    head: &str,
    earlier: &str,
) -> Result<Option<String>, GitError> {
    let folder = crate::temporary::folder().map_err(GitError::Scratch)?;
    let git = |arguments: &[&str]| Git::new(folder.path(), arguments.iter().copied());
    git(&["init", "--quiet", "--bare", "--template="])
        .text()
        .await?;
    git(&["remote", "add", "--", "origin", &remote.url])
        .text()
        .await?;

    let fetch = |more: &[&str]| {
        let options = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-auto-maintenance",
            "--filter=tree:0",
        ];
        git(&[&options, more].concat()).authorized(remote).text()
    };
    let find = || async {
        match git(&["merge-base", "refs/base", "refs/head"]).text().await {
            // That there is none is the one failure for which git gives no reason.
            Err(GitError::Failed {
                code: Some(1),
                message,
            }) if message.is_empty() => Ok(None),
            found => found.map(Some),
        }
    };
    let base = format!("refs/heads/{base}:refs/base");
    let head = format!("{head}:refs/head");

    // A rewritten base may have lost `earlier`, which only makes the next fetch a longer one.
    let is_shallow = fetch(&["--depth=1", "origin", &format!("{earlier}:refs/earlier")])
        .await
        .is_ok();
    fetch(&["origin", &base, &head]).await?;
    // An answer that does not descend from `earlier` may only be the best that the missing history leaves.
    if let Some(found) = find().await?
        && git(&["merge-base", "--is-ancestor", earlier, &found])
            .text()
            .await
            .is_ok()
    {
        return Ok(Some(found));
    }
    if is_shallow && folder.path().join("shallow").exists() {
        fetch(&["--unshallow", "origin", &base, &head]).await?;
    }
    find().await
}
