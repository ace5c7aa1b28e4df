use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

fn edited(text: &str, old: &str, new: &str, replace_all: bool) -> Result<String, String> {
    let edit = Edit {
        file_path: String::new(),
        old_string: old.into(),
        new_string: new.into(),
        replace_all: Some(replace_all),
    };
    replace(text, &edit).map(|(text, _)| text)
}

#[test]
fn each_replacement_takes_the_ending_of_its_own_line() {
    assert_eq!(
        edited("a\r\nx\r\nb\nx\nc", "x", "1\n2", true).unwrap(),
        "a\r\n1\r\n2\r\nb\n1\n2\nc"
    );
    assert_eq!(
        edited("é\r\nb\r\nc\r\nd", "\nb\nc\n", "\nB\n", false).unwrap(),
        "é\r\nB\r\nd"
    );
    assert_eq!(edited("a\r\nb", "b", "b\nc", false).unwrap(), "a\r\nb\r\nc");
}

#[test]
fn a_match_that_is_missing_or_not_unique_changes_nothing() {
    assert!(
        edited("x x", "x", "y", false)
            .unwrap_err()
            .contains("2 times")
    );
    assert!(
        edited("x", "z", "y", true)
            .unwrap_err()
            .contains("not in it")
    );
    assert!(edited("x", "", "y", true).unwrap_err().contains("empty"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_edit_reads_as_a_plain_replacement_and_keeps_the_bytes_around_it(
        before in "(a|é|\n|\r\n){0,12}",
        old in "X(a|é|\n|\r\n){0,5}Y",
        after in "(a|é|\n|\r\n){0,12}",
        new in "(b|🦀|\n){0,5}",
    ) {
        let result = edited(&format!("{before}{old}{after}"), &old.replace('\r', ""), &new, false).unwrap();
        let middle = result.strip_prefix(&before).and_then(|rest| rest.strip_suffix(&after));
        prop_assert_eq!(middle.map(|middle| middle.replace('\r', "")), Some(new));
    }
}
