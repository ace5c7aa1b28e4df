//! The bubblewrap sandbox of a local run.
//!
//! It starts from nothing and is given the system's programs and the host's toolchains, read-only. It has no
//! capabilities, a seccomp filter, and namespaces of its own for users, processes and the network.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

use planloop_domain::agents;
use tokio::process::Command;

pub(super) const WORK: &str = "/run/planloop/work";
pub(super) const SOCKETS: &str = "/run/planloop/sockets";
const PROGRAM: &str = "/run/planloop/planloop";
pub(super) const FILTER_FD: &str = "9";
/// The folders within a run's own, and where it sees them.
const WRITABLE: [(&str, &str); 4] = [
    ("work", WORK),
    ("tmp", "/tmp"),
    ("var-tmp", "/var/tmp"),
    ("shm", "/dev/shm"),
];

const SYSTEM: [&str; 8] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
];
/// The rest of `/etc` stays out: a worker that runs as root could read its keys and passwords.
const FROM_ETC: [&str; 12] = [
    "alternatives",
    "ld.so.cache",
    "ld.so.conf",
    "ld.so.conf.d",
    "ssl/certs",
    "ssl/openssl.cnf",
    "pki/tls/certs",
    "pki/ca-trust",
    "os-release",
    "localtime",
    "protocols",
    "services",
];
/// Version managers, whose shims need the whole of their folder.
const MANAGERS: [(&str, &str); 4] = [
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
    ("RBENV_ROOT", ".rbenv"),
    ("GOROOT", "sdk/go"),
];

#[derive(Default)]
pub struct SandboxSettings {
    /// More paths to show, read-only.
    pub shown: Vec<PathBuf>,
    /// Paths to hide even if they lie inside one that is shown: the data folder, the cache, `.env`.
    pub hidden: Vec<PathBuf>,
    /// The programs of the outside agents, by name or by path.
    pub agents: Vec<String>,
}

fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_else(|| "/root".into())
}

fn managers() -> impl Iterator<Item = (&'static str, PathBuf)> {
    let folder = |(name, default)| {
        (
            name,
            std::env::var_os(name).map_or_else(|| home().join(default), PathBuf::from),
        )
    };
    MANAGERS
        .into_iter()
        .map(folder)
        .filter(|(_, folder)| folder.is_dir())
}

/// The only variables of the worker that a runner gets.
pub(super) fn toolchain_variables() -> Vec<(&'static str, OsString)> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    [("PATH", path), ("LANG", "C.UTF-8".into())]
        .into_iter()
        .chain(managers().map(|(name, folder)| (name, folder.into())))
        .collect()
}

/// The folders on `PATH`. One that belongs to an installation with its own `lib`, as nvm's do, brings that along.
fn toolchains() -> BTreeSet<PathBuf> {
    let home = home();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path)
        .filter(|folder| folder.is_absolute() && folder.is_dir() && !home.starts_with(folder));
    let with_installation = |folder: PathBuf| {
        let prefix = folder
            .parent()
            .filter(|prefix| folder.ends_with("bin") && !home.starts_with(prefix));
        let parts = prefix
            .into_iter()
            .flat_map(|prefix| ["lib", "libexec", "include"].map(|part| prefix.join(part)));
        parts
            .filter(|part| part.is_dir())
            .chain([folder.clone()])
            .collect::<Vec<_>>()
    };
    let all = folders
        .flat_map(with_installation)
        .chain(managers().map(|(_, folder)| folder));
    all.filter(|folder| !SYSTEM.iter().any(|system| folder.starts_with(system)))
        .collect()
}

/// Each installed agent's program where it is found, and where that leads.
fn agent_programs(settings: &SandboxSettings) -> BTreeMap<PathBuf, PathBuf> {
    let found = settings.agents.iter().flat_map(which::which);
    found
        .filter_map(|path| Some((path.clone(), path.canonicalize().ok()?)))
        .collect()
}

/// Runs `program` in the sandbox. `folder` is a run's, made ready by [`prepare`]; the command must then be given its
/// [`filter`] as descriptor [`FILTER_FD`].
pub(super) fn command(
    settings: &SandboxSettings,
    folder: Option<&Path>,
    program: &Path,
) -> Command {
    let mut command = Command::new("bwrap");
    command.env_clear().envs(toolchain_variables());
    command.args([
        "--unshare-all",
        "--unshare-user",
        "--uid",
        "1000",
        "--gid",
        "1000",
        "--cap-drop",
        "ALL",
    ]);
    command.args([
        "--die-with-parent",
        "--new-session",
        "--hostname",
        "planloop-run",
    ]);
    command.args(["--proc", "/proc", "--dev", "/dev"]);
    // All that a run can write lies in its folder, where it counts against its disk.
    if let Some(folder) = folder {
        for (name, place) in WRITABLE {
            command.arg("--bind").arg(folder.join(name)).arg(place);
        }
    }
    let mut read_only = vec![PathBuf::from("/dev")];

    let programs = agent_programs(settings);
    let mut shown: BTreeSet<_> = toolchains()
        .into_iter()
        .chain(settings.shown.iter().cloned())
        .chain(
            programs
                .values()
                .map(|file| agents::installation(file).into()),
        )
        .chain([agents::FOLDER.into()])
        .collect();
    shown.extend(
        SYSTEM
            .map(PathBuf::from)
            .into_iter()
            .chain(FROM_ETC.map(|name| Path::new("/etc").join(name))),
    );
    let mut bound: Vec<&Path> = Vec::new();
    for path in &shown {
        if !bound.iter().any(|parent| path.starts_with(parent)) {
            command.arg("--ro-bind-try").args([path, path]);
            bound.push(path);
        }
    }
    for (link, file) in &programs {
        if !bound.iter().any(|parent| link.starts_with(parent)) {
            command.arg("--symlink").args([file, link]);
        }
    }
    let hidden: BTreeSet<_> = settings
        .hidden
        .iter()
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    for hidden in hidden.iter().filter(|path| {
        !path
            .ancestors()
            .skip(1)
            .any(|parent| hidden.contains(parent))
    }) {
        // A shown path may be a link, and the hidden one then appears under the link's name.
        let inside =
            |shown: &&Path| Some(shown.join(hidden.strip_prefix(shown.canonicalize().ok()?).ok()?));
        for place in bound.iter().filter_map(inside) {
            command
                .args(if hidden.is_dir() {
                    &["--tmpfs"][..]
                } else {
                    &["--ro-bind", "/dev/null"]
                })
                .arg(&place);
            read_only.extend(hidden.is_dir().then_some(place));
        }
    }
    if let Some(folder) = folder {
        let sockets = sockets(folder);
        command
            .arg("--ro-bind")
            .arg(&sockets)
            .args([SOCKETS, "--seccomp", FILTER_FD]);
        for name in IDENTITY.map(|(name, _)| name) {
            command
                .arg("--ro-bind")
                .arg(sockets.join(name))
                .arg(format!("/etc/{name}"));
        }
    }
    command.arg("--ro-bind").arg(program).arg(PROGRAM);
    for place in read_only.into_iter().chain(["/".into()]) {
        command.arg("--remount-ro").arg(place);
    }
    command.args(["--chdir", "/", "--", PROGRAM]);
    command
}

/// Files of `/etc` that programs expect, made up for the run so that it learns nothing of the host's.
const IDENTITY: [(&str, &str); 3] = [
    (
        "passwd",
        "run:x:1000:1000::/run/planloop/work/home:/bin/sh\n",
    ),
    ("group", "run:x:1000:\n"),
    ("hosts", "127.0.0.1 localhost planloop-run\n::1 localhost\n"),
];

pub(super) fn sockets(folder: &Path) -> PathBuf {
    folder.join("sockets")
}

pub(super) fn filter(folder: &Path) -> PathBuf {
    folder.join("seccomp")
}

/// Fills a run's folder with all that [`command`] takes from it.
pub(super) fn prepare(folder: &Path) -> std::io::Result<()> {
    let sockets = sockets(folder);
    std::fs::create_dir_all(&sockets)?;
    WRITABLE
        .iter()
        .try_for_each(|(name, _)| std::fs::create_dir_all(folder.join(name)))?;
    std::fs::write(filter(folder), super::seccomp::program()?)?;
    IDENTITY
        .iter()
        .try_for_each(|(name, content)| std::fs::write(sockets.join(name), content))
}

/// Starts an empty sandbox, to see whether this machine allows one.
pub(super) async fn probe(settings: &SandboxSettings) -> Result<(), String> {
    shell(Some(settings), ":").await.map(drop)
}

/// What a short script prints, in an empty sandbox or without one.
pub(super) async fn shell(
    settings: Option<&SandboxSettings>,
    script: &str,
) -> Result<String, String> {
    let sh = Path::new("/bin/sh");
    let mut shell =
        settings.map_or_else(|| Command::new(sh), |settings| command(settings, None, sh));
    let output = shell
        .args(["-c", script])
        .stdin(std::process::Stdio::null())
        .kill_on_drop(true)
        .output();
    match tokio::time::timeout(Duration::from_secs(10), output).await {
        Ok(Ok(output)) if output.status.success() => {
            Ok(String::from_utf8_lossy(&output.stdout).into())
        }
        Ok(Ok(output)) => Err(planloop_domain::text::one_line(
            &String::from_utf8_lossy(&output.stderr),
            300,
        )),
        Ok(Err(error)) => Err(format!("bwrap could not be run ({error})")),
        Err(_) => Err("bwrap did not answer".into()),
    }
}
