use super::fixtures::new_task;
use crate::{house_rules, user::Author};

#[test]
fn a_value_cannot_add_a_slot_and_slots_may_be_typed_loosely() {
    let mut task = new_task().task;
    task.environment.commit_message =
        Some("feat: {{ Subject }} (#{issue})\r\n\r\nSigned-off-by: {author}".into());
    let author = Author {
        name: "bot".into(),
        email: "bot@example.com".into(),
    };

    assert_eq!(
        house_rules::commit_message(&task, "Show {branch}", &author),
        "feat: Show {branch} (#1)\n\nSigned-off-by: bot <bot@example.com>\n\
         Requested-by: user0 (planloop user)\nApproved-by: user0 (planloop user)\n"
    );
}

#[test]
fn an_unknown_slot_is_named_with_the_known_ones() {
    let fault = house_rules::check("fix: {titel}").unwrap_err();
    assert!(
        fault.starts_with("`{titel}` is no slot; use {title}, {subject}"),
        "{fault}"
    );
}

#[test]
fn the_last_filled_template_is_taken_out_of_a_summary() {
    let summary = "Done.\n<pull_request>first</pull_request>\nMended.\n<pull_request>\nsecond\n</pull_request>";
    assert_eq!(
        house_rules::take_filled_template(summary),
        ("Done.\n\nMended.".into(), Some("second".into()))
    );
}
