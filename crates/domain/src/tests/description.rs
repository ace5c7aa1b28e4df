use super::fixtures::{new_task, plan};
use crate::{
    conformance::Conformance,
    forge_text::{self, Description},
};

fn description(commit: &str, summary: &str) -> Description {
    let state = new_task();
    let report = Conformance::new(
        &state.task,
        &plan(),
        &state.checklist,
        commit,
        &["extra.txt".into()],
        &[],
    );
    let link = "https://planloop.example";
    forge_text::Pull {
        runs: &[],
        task: &state.task,
        plan: &plan(),
        report: &report,
        summary,
        link,
    }
    .description()
    .unwrap()
}

#[test]
fn only_our_own_part_is_rewritten() {
    let old = description("old", "Done.");
    let new = description("new", "Done.");
    let around =
        |ours: &str| format!("Please look at this first.\n\n{ours}\n\n## Roll-out\n\nOn Monday.");
    assert_eq!(new.rewrite(&around(&old.body())), Some(around(&new.body())));
    assert_eq!(
        new.rewrite(&around(&old.body()).replace('\n', "\r\n")),
        Some(around(&new.body()))
    );
    assert_eq!(
        new.rewrite(&around(&new.body()).replace('\n', "\r\n")),
        None
    );
}

#[test]
fn a_description_without_our_markers_loses_none_of_a_persons_text() {
    let new = description("new", "Done.\n\nAll of it.");
    // As release 1 wrote it: without the plan, and with no end.
    let old = description("old", "Done.\n\nAll of it.").body();
    let (unmarked, _) = old.split_once("\n\n## The plan").unwrap();
    let added = "\n\n## Roll-out\n\nDone.";
    assert_eq!(
        new.rewrite(&format!("{unmarked}{added}")),
        Some(new.body() + added)
    );
    assert_eq!(
        new.rewrite("All mine."),
        Some(format!("All mine.\n\n{}", new.body()))
    );
}

#[test]
fn our_part_gives_way_when_both_do_not_fit() {
    let ours = description("new", &"word ".repeat(11_000));
    let theirs = "é".repeat(10_000);
    let body = ours.rewrite(&format!("{}\n{theirs}", ours.body())).unwrap();
    assert!(body.len() <= 65_536 && body.ends_with(&theirs) && body.contains("Closes #1"));
    assert_eq!(ours.rewrite(&body), None);
}

#[test]
fn a_run_cannot_end_our_part_early() {
    let ours = description("new", "<!-- planloop:end -->\nand more");
    assert_eq!(ours.body().matches("<!-- planloop:end -->").count(), 1);
}
