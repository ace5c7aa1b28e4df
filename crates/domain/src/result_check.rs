//! What a worker refuses to push, whatever the run says.

use crate::{environment::repo_file, limits, plan::Plan, text};

const WORKFLOW_FOLDERS: [&str; 7] = [
    ".github/workflows/",
    ".github/actions/",
    ".gitea/workflows/",
    ".forgejo/workflows/",
    ".circleci/",
    ".woodpecker/",
    ".buildkite/",
];
const WORKFLOW_FILES: [&str; 7] = [
    ".gitlab-ci.yml",
    ".drone.yml",
    ".woodpecker.yml",
    ".woodpecker.yaml",
    ".travis.yml",
    "azure-pipelines.yml",
    "jenkinsfile",
];

/// The most that the binary files of one patch may unpack to.
const UNPACKED_BYTES: u64 = 5 * limits::PATCH_BYTES as u64;

/// Checks a patch before git unpacks it.
pub fn check_size(patch: &[u8]) -> Result<(), String> {
    let declared = |line: &[u8]| {
        let size = line
            .strip_prefix(b"literal ")
            .or_else(|| line.strip_prefix(b"delta "))?;
        Some(
            str::from_utf8(size)
                .ok()
                .and_then(|size| size.trim().parse().ok())
                .unwrap_or(u64::MAX),
        )
    };
    let unpacked = patch
        .split(|byte| *byte == b'\n')
        .filter_map(declared)
        .fold(0, u64::saturating_add);
    if patch.len() > limits::PATCH_BYTES || unpacked > UNPACKED_BYTES {
        return Err(format!(
            "it is too large: a change may have {} MB, and its binary files may unpack to {} MB",
            limits::PATCH_BYTES >> 20,
            UNPACKED_BYTES >> 20
        ));
    }
    Ok(())
}

pub fn check_paths(changed: &[String], plan: &Plan) -> Result<(), String> {
    for path in changed {
        let lower = path.to_lowercase();
        let shown = text::one_line(path, 200);
        if lower.split(['/', '\\']).any(|part| part == ".git") {
            return Err(format!("it touches `{shown}`, inside `.git`"));
        }
        let is_workflow = WORKFLOW_FOLDERS
            .iter()
            .any(|folder| lower.starts_with(folder))
            || WORKFLOW_FILES.contains(&lower.as_str());
        let is_planned = || plan.files().any(|file| file.path == *path);
        if lower == repo_file::NAME && !is_planned() {
            return Err(format!(
                "it changes `{shown}`, which the approved plan does not name"
            ));
        }
        if is_workflow && !is_planned() {
            return Err(format!(
                "it changes the CI workflow file `{shown}`, which the approved plan does not name"
            ));
        }
    }
    Ok(())
}
