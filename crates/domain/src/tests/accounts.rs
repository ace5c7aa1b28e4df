use super::fixtures::person;
use crate::{
    account::{Account, AllowList, Provider},
    approval::{Credits, ForgeAccount, Person},
    environment::repo_file::may_ask_for_two_approvals,
};

fn account(provider: Provider, login: &str, address: &str) -> Account {
    Account {
        provider,
        issuer: "https://id.example".into(),
        subject: "7".into(),
        login: login.into(),
        addresses: vec![address.into()],
        organisations: Vec::new(),
    }
}

#[test]
fn the_allow_list_admits_whole_logins_and_whole_domains_only() {
    let list: AllowList = " Ada;\r\n@Example.com, grace@navy.example,,"
        .parse()
        .unwrap();
    let admits = |provider, login, address| {
        list.admit(&account(provider, login, address), &[login])
            .is_ok()
    };

    assert!(admits(Provider::Forge, "ADA", "a@other.example"));
    assert!(admits(Provider::Oidc, "x", "x@EXAMPLE.com"));
    assert!(admits(Provider::Oidc, "x", "grace@navy.example"));
    assert!(!admits(Provider::Oidc, "ada", "a@other.example"));
    for address in [
        "x@notexample.com",
        "x@example.com.evil.example",
        "x@sub.example.com",
        "disgrace@navy.example",
    ] {
        assert!(!admits(Provider::Forge, "adam", address), "{address}");
    }
}

#[test]
fn an_entry_that_could_mean_several_things_is_refused() {
    for entry in [
        "*",
        "@ada",
        "org/",
        "org/team",
        "https://github.com/ada",
        "*/*",
    ] {
        assert!(entry.parse::<AllowList>().unwrap_err().contains(entry));
    }
}

#[test]
fn a_new_user_is_never_called_admin() {
    let first = |login| account(Provider::Oidc, login, "").names().next().unwrap();
    assert_eq!(
        ["Admin", "admin@example.com", "\u{430}dmin", "名前"].map(first),
        ["Admin-2", "admin-2", "dmin", "user"]
    );
}

#[test]
fn one_forge_account_is_one_person_under_any_user() {
    let with = |user, id: &str| Person {
        on_forge: Some(ForgeAccount {
            id: id.into(),
            login: "ada".into(),
        }),
        ..person(user)
    };
    assert!(with(1, "7").is(&with(2, "7")));
    assert!(!with(1, "7").is(&with(2, "8")));
    assert!(!person(1).is(&person(2)));
}

#[test]
fn credits_are_trailers_of_any_message() {
    let credits = Credits {
        asked: "ada".into(),
        approved: vec!["grace".into()],
    };
    let trailers = "Requested-by: ada\nApproved-by: grace";
    assert_eq!(
        credits.sign("fix: greet"),
        format!("fix: greet\n\n{trailers}")
    );
    assert_eq!(
        credits.sign("Greet\n\nWhy, in words."),
        format!("Greet\n\nWhy, in words.\n\n{trailers}")
    );
    assert_eq!(
        credits.sign("Greet\n\nSigned-off-by: A <a@b.example>"),
        format!("Greet\n\nSigned-off-by: A <a@b.example>\n{trailers}")
    );
}

#[test]
fn a_slip_in_the_repositorys_file_does_not_waive_the_second_approver() {
    for content in [
        "scope = nope\rapprovals = 2",
        "Approvals = \"2\"",
        "approval = 2",
        "approvals: 3",
    ] {
        assert!(may_ask_for_two_approvals(content), "{content}");
    }
    assert!(!may_ask_for_two_approvals(
        "scope = nope\n# approvals = 2\napprovals = 1 # for now"
    ));
}
