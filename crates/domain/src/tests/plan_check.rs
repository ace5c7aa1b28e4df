use proptest::prelude::*;
use serde_json::json;

use crate::{
    input,
    plan::Plan,
    plan_check::{Code, check},
};

/// Each change is one step.
fn check_steps(changes: &[(&str, &str)], evidence: serde_json::Value) -> Result<Plan, String> {
    let step = |(action, path): &(&str, &str)| json!({ "description": "d", "files": [{ "path": path, "action": action }], "evidence": evidence });
    let plan =
        input::parse(json!({ "title": "t", "summary": "s", "steps": changes.iter().map(step).collect::<Vec<_>>() }))
            .unwrap();
    let code = Code {
        paths: &["a.rs", "src/lib.rs"],
        text: &|_| Ok("same\nother\n\tsame\nend\n".into()),
        link: &|path, _| path.into(),
    };
    check(plan, &code).map_err(|refusal| refusal.message)
}

#[test]
fn earlier_steps_count() {
    let fine: [&[_]; 3] = [
        &[("create", "b.rs"), ("modify", "b.rs"), ("delete", "b.rs")],
        &[("delete", "a.rs"), ("create", "a.rs/inner.rs")],
        &[("delete", "src/lib.rs"), ("create", "src")],
    ];
    for changes in fine {
        assert_eq!(check_steps(changes, json!([])).err(), None);
    }
    let wrong: [(&[_], _); 7] = [
        (
            &[("delete", "a.rs"), ("modify", "a.rs")],
            "Step 2: `a.rs` was deleted",
        ),
        (
            &[("create", "b.rs"), ("create", "./b.rs")],
            "Step 2: `b.rs` already exists",
        ),
        (&[("modify", "src")], "is a folder"),
        (&[("create", "src")], "is a folder"),
        (&[("create", "a.rs/b.rs")], "`a.rs` is a file"),
        (&[("create", "../b.rs")], "outside the repository"),
        (&[("create", ".GIT/hooks/x")], "inside `.git`"),
    ];
    for (changes, problem) in wrong {
        assert!(
            check_steps(changes, json!([]))
                .unwrap_err()
                .contains(problem),
            "{problem}"
        );
    }
}

#[test]
fn a_quote_goes_to_its_nearest_occurrence_and_must_be_whole() {
    let line = |line, quote| {
        let checked = check_steps(
            &[("modify", "a.rs")],
            json!([{ "path": "a.rs", "line": line, "quote": quote }]),
        );
        checked.ok().map(|plan| plan.steps[0].evidence[0].line)
    };
    assert_eq!(
        [line(0, "same"), line(9, "same"), line(1, "same\r\n  end")],
        [Some(1), Some(3), Some(3)]
    );
    assert_eq!(
        [line(1, "same\nsame"), line(1, " \n"), line(1, "same other")],
        [None; 3]
    );
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn a_plan_that_passes_has_tidy_paths_and_passes_again_unchanged(
        changes in prop::collection::vec(("create|modify|delete", "(a\\.rs|src|/|lib\\.rs|\\.|é|\\.git){1,4}"), 1..4),
        quote in "(same|other|end|\n|\r| |é){1,4}",
        line in any::<usize>(),
    ) {
        let changes: Vec<_> = changes.iter().map(|(action, path)| (action.as_str(), path.as_str())).collect();
        for evidence in [json!([]), json!([{ "path": "a.rs", "line": line, "quote": quote }])] {
            let Ok(plan) = check_steps(&changes, evidence) else { continue };
            prop_assert!(plan.files().flat_map(|file| file.path.split('/')).all(|part| !["", ".", "..", ".git"].contains(&part)));
            let again: Vec<_> = plan.files().map(|file| (file.action.into(), file.path.as_str())).collect();
            prop_assert_eq!(check_steps(&again, json!(plan.steps[0].evidence)), Ok(plan.clone()));
        }
    }
}

#[test]
fn a_quote_starts_on_the_line_that_it_names() {
    let evidence = json!([{ "path": "a.rs", "line": 2, "quote": "\r\n  \n\tsame\nend" }]);
    let plan = check_steps(&[("modify", "a.rs")], evidence).unwrap();
    let quoted = &plan.steps[0].evidence[0];
    assert_eq!((quoted.line, quoted.quote.as_str()), (3, "\tsame\nend"));
}

#[test]
fn a_blank_step_is_named_as_the_screen_names_it() {
    let steps = json!([{ "description": "d" }, { "description": " " }]);
    let plan: Plan = input::parse(json!({ "title": "t", "summary": "s", "steps": steps })).unwrap();
    let refusal = plan.validate().unwrap_err();
    assert_eq!(
        refusal.message,
        "The description of Step 2 must not be empty."
    );
}
