//! A pasted name or link gives a short refusal, or a name that is safe in a path, a URL and an argument.

use std::path::{Component, Path};

use planloop_domain::repo_name::{BranchChoice, ForgeKind, ForgeSite};

const SITES: [(&str, ForgeKind); 2] = [
    ("https://github.com", ForgeKind::GitHub),
    ("https://example.com:3000/git", ForgeKind::Gitea),
];

pub fn check(input: &[u8]) {
    let pasted = String::from_utf8_lossy(input);
    for (url, kind) in SITES {
        let site = ForgeSite {
            url: url.parse().expect("a URL"),
            kind,
            allowed: Vec::new(),
        };
        let found = match site.parse(&pasted) {
            Ok(found) => found,
            Err(refusal) => {
                assert!(refusal.message.len() < 4_000 && !refusal.message.contains(['\0', '\n']));
                continue;
            }
        };

        let name = found.repo.as_str();
        let parts: Vec<_> = Path::new(name).components().collect();
        assert!(matches!(
            parts[..],
            [Component::Normal(_), Component::Normal(_)]
        ));
        assert!(!name.starts_with('-'));
        let link = site.repo_url(&found.repo);
        assert_eq!(
            url::Url::parse(&link).map(String::from),
            Ok(format!("{url}/{name}"))
        );

        assert!(found.issue.is_none_or(|number| number > 0));
        if let BranchChoice::Named(branch) | BranchChoice::Linked(branch) = &found.branch {
            assert!(!branch.contains('\0'), "Postgres cannot store it");
        }
    }
}
