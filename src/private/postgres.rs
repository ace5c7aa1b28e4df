//! Finding Postgres's programs, and running them as a user other than root.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use planloop_domain::repo_name::percent_encode;
use secrecy::SecretString;

use super::Server;

/// The cluster is made under another name, so that a start that is killed leaves no half of one. The folder's lock
/// shows that no server runs, so lock files are stale even if their process id has since been given out again.
const SCRIPT: &str = r#"if [ ! -d "$1/data" ]; then
    rm -rf "$1/new"
    "$2/initdb" -D "$1/new" --username=planloop --auth=trust --encoding=UTF8 --locale=C --lc-ctype="$(locale -a | grep -i '^C\.utf' | head -n 1 | grep . || echo C)"
    mv "$1/new" "$1/data"
fi
rm -f "$1/data/postmaster.pid" "$1/.s.PGSQL.5432.lock"
exec "$2/postgres" -D "$1/data" -k "$1" -c listen_addresses= -c unix_socket_permissions=0700 -c log_min_error_statement=panic -c jit=off"#;

/// Where packages put the programs when they keep them off `PATH`: a folder, and the start of each version's name.
const INSTALLATIONS: [(&str, &str); 4] = [
    ("/usr/lib/postgresql", ""),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
    ("/usr", "pgsql-"),
];

pub fn postgres(data_dir: &Path) -> Result<(Server, SecretString)> {
    let folder = super::folder(data_dir.join("postgres"))?;
    let existing = fs::read_to_string(folder.join("data/PG_VERSION"))
        .ok()
        .and_then(|version| version.trim().parse::<u32>().ok());
    let program = installed()
        .filter(|(version, _)| existing.is_none_or(|existing| existing == *version))
        .max()
        .map(|(_, folder)| folder);
    let program = program.with_context(|| match existing {
        Some(version) => {
            format!(
                "the data in {} needs Postgres {version}, which is not installed: install it",
                folder.display()
            )
        }
        None => {
            "Postgres is not installed: install it (`make run` does), or set DATABASE_URL".into()
        }
    })?;
    let account = if rustix::process::geteuid().is_root() {
        Some(unprivileged_account()?)
    } else {
        None
    };
    if let Some((user, group)) = account {
        std::os::unix::fs::chown(&folder, Some(user), Some(group))?;
    }
    let server = Server {
        name: "Postgres",
        folder,
        script: SCRIPT,
        program,
        stop_signal: "INT",
        account,
    };
    let url = format!(
        "postgres:///postgres?user=planloop&port=5432&sslmode=disable&host={}",
        percent_encode(&server.socket_folder()?)
    );
    Ok((server, url.into()))
}

/// Each folder of server programs, with its major version.
fn installed() -> impl Iterator<Item = (u32, PathBuf)> {
    let packaged = INSTALLATIONS.into_iter().flat_map(|(parent, prefix)| {
        let versions = fs::read_dir(parent).into_iter().flatten().flatten();
        versions
            .filter(move |entry| entry.file_name().to_string_lossy().starts_with(prefix))
            .map(|entry| entry.path().join("bin"))
    });
    let on_path = which::which("initdb")
        .ok()
        .and_then(|initdb| Some(initdb.canonicalize().ok()?.parent()?.to_owned()));
    packaged.chain(on_path).filter_map(|folder| {
        let version = output(Command::new(folder.join("postgres")).arg("--version"))?;
        let major = version
            .split(|c: char| !c.is_ascii_digit())
            .find(|digits| !digits.is_empty())?
            .parse()
            .ok()?;
        Some((major, folder))
    })
}

/// Postgres refuses to run as root.
fn unprivileged_account() -> Result<(u32, u32)> {
    let id = |flag, name| {
        output(Command::new("/usr/bin/id").args([flag, name]))?
            .trim()
            .parse()
            .ok()
    };
    let account = ["postgres", "nobody"]
        .into_iter()
        .find_map(|name| id("-u", name).zip(id("-g", name)));
    account.context(
        "Postgres cannot run as root, and there is no user named postgres or nobody: create one, or set DATABASE_URL",
    )
}

fn output(command: &mut Command) -> Option<String> {
    String::from_utf8(
        command
            .output()
            .ok()
            .filter(|output| output.status.success())?
            .stdout,
    )
    .ok()
}
