use crate::task::landing::Markers;

fn are_left_over(merged: &str, base: &str, sides: [&str; 2]) -> bool {
    let count = |text: &str| Markers::count(text.as_bytes());
    count(merged).are_left_over(count(base), sides.map(count))
}

#[test]
fn one_forgotten_marker_is_found_whatever_the_line_ending() {
    for forgotten in [
        "<<<<<<< planloop-task",
        "=======",
        "||||||| base",
        ">>>>>>> planloop-base",
    ] {
        for end in ["\n", "\r\n", ""] {
            assert!(
                are_left_over(&format!("a\n{forgotten}{end}"), "", ["a\n", "b\n"]),
                "{forgotten}{end:?}"
            );
        }
    }
}

#[test]
fn the_underline_of_a_heading_is_no_marker_and_hides_none() {
    let heading = "Install\n=======\n";
    assert!(!are_left_over(heading, heading, [heading, heading]));
    assert!(!are_left_over(&heading.repeat(2), "", [heading, heading]));
    assert!(are_left_over(
        &format!("{heading}a\n=======\nb\n"),
        heading,
        [heading, heading]
    ));
}
