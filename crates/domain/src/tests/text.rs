use proptest::prelude::*;

use crate::{forge_text, text};

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn a_cut_keeps_whole_characters_within_its_size_and_says_so(whole in "(\\PC|é|🦀|\n){0,60}", bytes in 0..200usize) {
        let head = text::head(&whole, bytes);
        let tail = text::tail(&whole, bytes);
        prop_assert!(whole.starts_with(head) && whole.ends_with(tail));
        for kept in [head, tail] {
            prop_assert!(kept.len() <= bytes && kept.len() + 3 >= bytes.min(whole.len()));
        }
        for cut in [text::cut(&whole, bytes), text::cut_middle(&whole, bytes)] {
            let is_right = if whole.len() <= bytes { cut == whole } else { cut.contains("[cut: ") && cut.len() <= bytes + 40 };
            prop_assert!(is_right);
        }
        let line = text::one_line(&whole, bytes + 1);
        prop_assert!(line.chars().count() <= bytes + 1 && !line.contains('\n'));
    }

    #[test]
    fn inert_text_reads_the_same_and_triggers_nothing(outside in "(@|#|1|a|<|!--|!|\\[|&|GH-|/issues/| |\n|é){0,20}") {
        let inert = forge_text::inert(&outside);
        prop_assert_eq!(inert.replace('\u{200B}', ""), outside);
        for live in ["@a", "@1", "#1", "<!--", "<a", "![", "&#1", "GH-1", "/issues/1"] {
            prop_assert!(!inert.contains(live), "{} in {:?}", live, inert);
        }
    }
}

#[test]
fn a_value_cannot_add_a_slot_to_a_template() {
    assert_eq!(
        text::fill("{{a}} {{b}} {{c}}", &[("a", "{{b}}"), ("b", "2")]),
        "{{b}} 2 {{c}}"
    );
}

#[test]
fn a_bare_link_cannot_swallow_the_backtick_that_opens_code() {
    let shown = |text| forge_text::inert_markdown(text).replace('\u{200B}', "|");
    assert_eq!(shown("http://a.b/` @ada `"), "http:|//a.b/` @ada `");
    assert_eq!(shown("www.a.b/é`#7`"), "www|.a.b/é`#7`");

    let harmless = "http://a.b/ `@ada`, `http://a.b`, [`c`](http://www.a.b)";
    assert_eq!(shown(harmless), harmless);
}

#[test]
fn a_long_first_message_gives_its_links_by_their_paths() {
    let title = crate::conversation::title_from(
        "Plan https://forge.internal.some-long-company-name.example:8443/platform/billing-service/issues/1234",
    );
    assert_eq!(title, "Plan platform/billing-service/issues/1234");
}
