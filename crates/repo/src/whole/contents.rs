//! What a commit refers to that git does not hold with it: submodules and LFS content.

use std::{collections::HashMap, path::Path};

use planloop_domain::lfs::Pointer;

use crate::{
    git::{Git, GitError},
    pointers,
};

pub struct Gitlink {
    pub path: String,
    pub commit: String,
    /// As `.gitmodules` has it, if it does.
    pub url: Option<String>,
}

/// The submodules of `commit` in the bare repository `repo`.
pub async fn gitlinks(repo: &Path, commit: &str) -> Result<Vec<Gitlink>, GitError> {
    let entries = Git::new(repo, ["ls-tree", "-r", "-d", "-z", commit])
        .fields()
        .await?;
    let links: Vec<_> = entries
        .iter()
        .filter_map(|entry| entry.strip_prefix("160000 commit ")?.split_once('\t'))
        .collect();
    if links.is_empty() {
        return Ok(Vec::new());
    }

    let blob = format!("{commit}:.gitmodules");
    let settings = match Git::new(
        repo,
        ["config", "-z", "--no-includes", "--list", "--blob", &blob],
    )
    .fields()
    .await
    {
        // The file is missing, or is not valid.
        Err(GitError::Failed { .. }) => Vec::new(),
        settings => settings?,
    };
    let settings: HashMap<_, _> = settings
        .iter()
        .filter_map(|setting| setting.split_once('\n'))
        .collect();
    let urls: HashMap<_, _> = settings
        .iter()
        .filter_map(|(key, path)| {
            let url = settings.get(format!("{}.url", key.strip_suffix(".path")?).as_str())?;
            Some((path.trim_end_matches('/'), *url))
        })
        .collect();
    let link = |(commit, path): (&str, &str)| Gitlink {
        path: path.into(),
        commit: commit.into(),
        url: urls.get(path).map(|url| url.to_string()),
    };
    Ok(links.into_iter().map(link).collect())
}

/// The paths in `commit` that hold LFS pointers, with those.
pub async fn lfs_files(repo: &Path, commit: &str) -> Result<Vec<(String, Pointer)>, GitError> {
    let grep = async |arguments: &[&str]| {
        let grep = Git::new(repo, [&["grep", "-z", "--text"], arguments].concat())
            .env("GIT_LITERAL_PATHSPECS", "0");
        match grep.text().await {
            Err(GitError::Failed { code: Some(1), .. }) => Ok(String::new()),
            found => found,
        }
    };
    if grep(&["-l", "-F", "filter=lfs", commit, "--", "*.gitattributes"])
        .await?
        .is_empty()
    {
        return Ok(Vec::new());
    }

    let entries = Git::new(repo, ["ls-tree", "-r", "-z", commit])
        .fields()
        .await?;
    let file = |entry: &String| {
        let (id, path) = entry
            .strip_prefix("100")?
            .split_once(" blob ")?
            .1
            .split_once('\t')?;
        Some((id.to_owned(), path.to_owned()))
    };
    let (blobs, paths): (Vec<_>, Vec<_>) = entries.iter().filter_map(file).unzip();
    let found = pointers::read(
        |arguments| Git::new(repo, arguments.iter().copied()),
        &blobs,
    )
    .await?;
    Ok(paths
        .into_iter()
        .zip(found)
        .filter_map(|(path, pointer)| Some((path, pointer?)))
        .collect())
}
