use serde_json::json;

use crate::{
    input,
    plan::{Author, Revision},
    plan_diff::between,
};

const STORE: &str = "Add a store for the sessions of users.";
const ROUTE: &str = "Serve a login route.";
const TESTS: &str = "Cover both with tests.";

/// A description may end in ` @<file>`.
fn revision(descriptions: &[&str]) -> Revision {
    let step = |text: &&str| match text.split_once(" @") {
        Some((text, path)) => {
            json!({ "description": text, "files": [{ "path": path, "action": "create" }] })
        }
        None => json!({ "description": text }),
    };
    let steps: Vec<_> = descriptions.iter().map(step).collect();
    Revision {
        session_id: uuid::Uuid::nil().into(),
        revision: 1,
        plan: input::parse(json!({ "title": "t", "summary": "s", "steps": steps })).unwrap(),
        text: String::new(),
        author: Author::Agent,
        seq: 1,
        created_at: Default::default(),
    }
}

/// Each step as `from>to`, its change, and whether it has moved.
fn changes(old: &[&str], new: &[&str]) -> Vec<String> {
    let number =
        |number: Option<usize>| number.map(|number| number.to_string()).unwrap_or_default();
    let steps = between(&revision(old), &revision(new)).steps.into_iter();
    steps
        .map(|step| {
            let moved = if step.moved { " moved" } else { "" };
            format!(
                "{}>{} {:?}{moved}",
                number(step.from),
                number(step.to),
                step.change
            )
        })
        .collect()
}

#[test]
fn a_step_is_followed_when_it_moves_or_is_reworded() {
    let old = [STORE, ROUTE, TESTS];
    assert_eq!(
        changes(&old, &[TESTS, STORE, ROUTE]),
        ["3>1 Unchanged moved", "1>2 Unchanged", "2>3 Unchanged"]
    );
    assert_eq!(
        changes(
            &old,
            &[ROUTE, TESTS, "Add a Redis store for the sessions of users."]
        ),
        ["2>1 Unchanged", "3>2 Unchanged", "1>3 Changed moved"]
    );
    assert_eq!(
        changes(
            &old,
            &[
                "Bump the version.",
                "Add a Redis store for the sessions of users.",
                TESTS
            ]
        ),
        [">1 Added", "1>2 Changed", "2> Removed", "3>3 Unchanged"]
    );
    let swapped = changes(&[STORE, ROUTE], &[ROUTE, STORE]).join(", ");
    assert_eq!(swapped.matches("Unchanged").count(), 2, "{swapped}");
    assert_eq!(swapped.matches("moved").count(), 1, "{swapped}");
}

#[test]
fn a_step_in_the_place_of_another_has_changed_and_twins_keep_their_order() {
    assert_eq!(
        changes(&[STORE, ROUTE], &[STORE, "Write the manual."]),
        ["1>1 Unchanged", "2>2 Changed"]
    );
    assert_eq!(
        changes(&[TESTS, ROUTE, TESTS], &[TESTS, ROUTE, TESTS]),
        ["1>1 Unchanged", "2>2 Unchanged", "3>3 Unchanged"]
    );
}

#[test]
fn a_step_in_new_words_is_known_by_its_files_and_is_never_guessed_at() {
    let reworded = "Create `SessionStore`, which maps ids to users.";
    assert_eq!(
        changes(
            &["Add a session store. @s.py"],
            &["Write the changelog.", &format!("{reworded} @s.py")]
        ),
        [">1 Added", "1>2 Changed"]
    );
    assert_eq!(
        changes(
            &["Add a session store."],
            &["Write the changelog.", reworded]
        ),
        [">1 Added", ">2 Added", "1> Removed"]
    );
}
