use crate::environment::repo_file::{Allowed, RepoFile};

fn read(content: &str) -> RepoFile {
    let allowed = Allowed {
        images: None,
        agents: Some(vec!["builtin".into()]),
    };
    RepoFile::read(content, &allowed)
}

#[test]
fn a_fault_names_its_line_and_its_key() {
    let many = format!("verify = [{}]", "'true',".repeat(21));
    let cases = [
        ("setpu = 'a'", "line 3, key `setpu`: unknown field"),
        ("network = 'public'", "line 3, key `network`: unknown field"),
        ("[\"a/b\"]\nsetup = 'a'", "line 3, key `a/b`: unknown field"),
        ("setup = npm install", "line 3, key `setup`"),
        ("setup = ['a']", "line 3, key `setup`: invalid type"),
        ("scope = 'ask'", "line 3, key `scope`: duplicate key"),
        ("verify = [\n'a',\n4]", "line 5, key `verify[1]`"),
        ("verify = ['']", "line 3, key `verify`"),
        (&many, "line 3, key `verify`: it may have 20"),
        ("cache_key = ['a[']", "line 3, key `cache_key`"),
        ("[env]\nA = 'a'\nPORT = 80", "line 5, key `env.PORT`"),
        ("env = { 'A=B' = 'a' }", "line 3, key `env`"),
        ("setup = \"\\u0000\"", "line 3, key `setup`: it holds a NUL"),
        ("image = 'two words'", "line 3, key `image`"),
        (
            "agent = 'claude'",
            "line 3, key `agent`: there is no agent named `claude`; use one of builtin",
        ),
    ];
    for (wrong, fault) in cases {
        for ending in ["\n", "\r\n", "\r"] {
            let file = read(&format!("scope = 'Ask'\n\n{wrong}\n").replace('\n', ending));
            assert!(
                file.fault().is_some_and(|found| found.contains(fault)),
                "{wrong}: {file:?}"
            );
            assert_eq!(file.environment(), Default::default());
        }
    }
}

#[test]
fn one_past_the_limit_is_refused_unread() {
    assert!(read(&"#".repeat(70_000)).fault().unwrap().contains("64 kB"));
}

#[test]
fn the_usual_cache_key_is_manifests_and_lock_files_at_any_depth() {
    let files = read("").environment().cache_files().unwrap();
    for path in [
        "Cargo.lock",
        "web/package.json",
        "bun.lock",
        "Pipfile.lock",
        "a/requirements-dev.txt",
    ] {
        assert!(files.is_match(path), "{path}");
    }
    assert!(!files.is_match("src/main.rs") && !files.is_match("README.md"));
}
