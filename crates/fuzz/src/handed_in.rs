//! What a run hands in: a patch, and its account of how it ended.

use planloop_domain::{check_log, diff::Diff, result_check, run::RunResult};

const LOG_BYTES: usize = 200;

pub fn check_patch(input: &[u8]) {
    let _ = result_check::check_size(input);

    let patch = String::from_utf8_lossy(input);
    let diff = Diff::fitted(&patch);
    assert!(!diff.for_model().contains('\0'));
    let files = diff.files();
    assert!(files.iter().all(|file| !file.path.contains('\0')));
    let counted: usize = files.iter().map(|file| file.added + file.removed).sum();
    assert!(
        counted
            <= patch
                .lines()
                .filter(|line| line.starts_with(['+', '-']))
                .count()
    );

    // The output of its commands is as much its own choice.
    assert!(check_log::excerpt(&patch, LOG_BYTES).len() <= 3 * LOG_BYTES);
}

pub fn check_result(input: &[u8]) {
    let Ok(result) = serde_json::from_slice::<RunResult>(input) else {
        return;
    };
    let ending = result.ending.bounded();
    let stored = serde_json::to_string(&ending).expect("JSON");
    assert_eq!(serde_json::from_str(&stored).ok(), Some(ending));

    let history = serde_json::to_string(&result.work.history).expect("JSON");
    let read_back = serde_json::from_str::<Vec<planloop_domain::history::Entry>>(&history);
    assert_eq!(
        read_back.map(|entries| entries.len()).ok(),
        Some(result.work.history.len())
    );
}
