use proptest::prelude::*;

use crate::repo_name::{BranchChoice, ForgeKind, ForgeSite};

fn site(url: &str) -> ForgeSite {
    ForgeSite {
        url: url.parse().unwrap(),
        kind: ForgeKind::GitHub,
        allowed: Vec::new(),
    }
}

const FORMS: [&str; 20] = [
    "{}",
    " {}\n",
    "{}.git",
    "github.com/{}",
    "https://github.com/{}/",
    "HTTPS://WWW.GitHub.com/{}.git/",
    "http://github.com/{}",
    "https://user:password@github.com/{}",
    "git@github.com:{}.git",
    "ssh://git@github.com:22/{}.git",
    "git+https://github.com/{}.git",
    "https://github.com/{}/issues/12#issuecomment-1",
    "https://github.com/{}/pull/3/files",
    "https://github.com/{}?tab=readme-ov-file",
    "https://github.com/{}#readme",
    "<https://github.com/{}>",
    "(https://github.com/{}),",
    "[the repository](https://github.com/{})",
    "`{}`",
    "\"https://github.com/{}/tree/main\"",
];

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn every_pasted_form_gives_the_same_repository(repo in "[A-Za-z0-9][A-Za-z0-9_-]{0,20}/[.]?[A-Za-z0-9_-]{1,9}(\\.git\\.x|\\.js|\\.github\\.io)?") {
        for form in FORMS {
            let parsed = site("https://github.com").parse(&form.replace("{}", &repo));
            prop_assert_eq!(parsed.map(|found| found.repo.to_string()), Ok(repo.clone()), "{}", form);
        }
    }

    #[test]
    fn whatever_is_accepted_is_safe_in_a_path_and_an_argument(pasted in "(https://|git@|file://)?(github\\.com[:/])?([a-c./:@%\\\\ é#-]|\\.\\.|\\.git|\\PC){0,14}") {
        if let Ok(found) = site("https://github.com").parse(&pasted) {
            let parts: Vec<_> = found.repo.as_str().split('/').collect();
            prop_assert!(parts.len() == 2 && !parts[0].starts_with('-') && parts.iter().all(|part| !["", ".", ".."].contains(part)));
            prop_assert!(found.repo.as_str().bytes().all(|b| b.is_ascii_alphanumeric() || b"-_./".contains(&b)));
        }
    }
}

#[test]
fn a_refusal_names_its_cause() {
    let cases = [
        ("https://gitlab.com/a/b", "it is on gitlab.com"),
        ("gitlab.com/a/b", "it is on gitlab.com"),
        ("git@gitlab.com:a/b.git", "it is on gitlab.com"),
        (
            "https://github.com@evil.example/a/b",
            "it is on evil.example",
        ),
        (
            "https://github.com.evil.example/a/b",
            "it is on github.com.evil.example",
        ),
        ("file:///srv/a/b", "file:// addresses"),
        ("/srv/a/b", "a path on a disk"),
        ("a/..", "`..` cannot be a repository's name"),
        ("https://github.com/a/b/../../c/d", "`..`"),
        ("-upload-pack/b", "cannot be an owner's name"),
        ("https://github.com/a", "both an owner and a repository"),
    ];
    for (pasted, cause) in cases {
        let message = site("https://github.com")
            .parse(pasted)
            .unwrap_err()
            .message;
        assert!(message.contains(cause), "{message}");
    }
    let message = site("https://github.com")
        .parse("https://me:hunter2@gitlab.com/a/b")
        .unwrap_err()
        .message;
    assert!(!message.contains("hunter2"), "{message}");
}

#[test]
fn a_link_selects_the_longest_branch_that_it_starts_with() {
    let branches = ["trunk", "feature", "feature-2/é"].map(String::from);
    let branch = |forge: &str, path: &str| {
        let found = site(forge).parse(&format!("{forge}/a/b/{path}")).unwrap();
        assert_eq!(found.repo.as_str(), "a/b");
        found.branch.resolve("trunk", &branches).ok()
    };
    let paths = [
        "tree/feature",
        "blob/feature-2/%C3%A9/src/x.rs#L3",
        "blob/0123abcd/x.rs",
        "issues/1",
        "tree/gone",
    ];
    assert_eq!(
        paths.map(|path| branch("https://github.com", path)),
        [
            Some("feature"),
            Some("feature-2/é"),
            Some("trunk"),
            Some("trunk"),
            None
        ]
    );
    assert_eq!(
        branch("http://forge.example:3000/git", "src/branch/feature/x.rs"),
        Some("feature")
    );
    assert!(
        BranchChoice::Named("feature/x".into())
            .resolve("trunk", &branches)
            .is_err()
    );
}

#[test]
fn only_a_link_to_an_issue_names_one() {
    let issue_in = |pasted| site("https://github.com").parse(pasted).unwrap().issue;
    for pasted in [
        "a/b#12",
        "https://github.com/a/b/issues/12",
        "<https://github.com/a/b/issues/12/>",
        "github.com/a/b/issues/12.",
        "https://github.com/a/b/issues/12?x=1#issuecomment-5",
    ] {
        assert_eq!(issue_in(pasted), Some(12), "{pasted}");
    }
    for pasted in [
        "a/b",
        "a/b#readme",
        "a/b#0",
        "https://github.com/a/b/issues",
        "https://github.com/a/b/issues/new",
        "https://github.com/a/b/pull/12",
    ] {
        assert_eq!(issue_in(pasted), None, "{pasted}");
    }
}
