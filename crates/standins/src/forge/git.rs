//! The forge's repositories: real bare ones, served by git's own programs.

use std::{
    collections::BTreeMap,
    fmt::Write as _,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use actix_web::{HttpRequest, HttpResponse, error::ErrorInternalServerError, web};
use anyhow::ensure;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::json;

use super::Forge;
use crate::lock;

/// New contents by path. `None` deletes the file.
pub(super) type Files = BTreeMap<String, Option<String>>;

#[derive(Deserialize)]
#[serde(default)]
pub(super) struct Change {
    pub files: Files,
    pub message: String,
    pub author: String,
}

impl Change {
    pub fn of(files: Files) -> Self {
        Self {
            files,
            message: "Change".into(),
            author: "Sample".into(),
        }
    }
}

impl Default for Change {
    fn default() -> Self {
        Self::of(Files::new())
    }
}

pub(super) struct Git(pub PathBuf);

impl Git {
    pub fn run(&self, arguments: &[&str], protocol: &str, input: &[u8]) -> anyhow::Result<Vec<u8>> {
        let mut command = Command::new(which::which("git")?);
        command
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.envs([
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_PROTOCOL", protocol),
        ]);
        // `head` reads refs from their files, so they must never be packed.
        command
            .args([
                "-c",
                "gc.auto=0",
                "-c",
                "receive.autogc=false",
                "-c",
                "core.quotePath=false",
            ])
            .args(arguments)
            .current_dir(&self.0);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output()
        })?;
        // A refused fetch explains itself on standard output, to the client.
        ensure!(
            output.status.success() || !output.stdout.is_empty(),
            "git {}: {}",
            arguments[0],
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(output.stdout)
    }

    pub fn text(&self, arguments: &[&str]) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments, "", b"")?).into())
    }

    pub fn init(&self, default_branch: &str) -> anyhow::Result<()> {
        std::fs::create_dir_all(&self.0)?;
        self.text(&[
            "init",
            "--quiet",
            "--bare",
            "--template=",
            "--initial-branch",
            default_branch,
        ])
        .map(drop)
    }

    pub fn head(&self, branch: &str) -> Option<String> {
        if branch.starts_with('/') || branch.contains("..") {
            return None;
        }
        Some(
            std::fs::read_to_string(self.0.join("refs/heads").join(branch))
                .ok()?
                .trim()
                .into(),
        )
    }

    /// Commits on top of `parent`, and moves `branch` there whatever it held.
    pub fn commit(
        &self,
        branch: &str,
        parent: Option<String>,
        change: &Change,
    ) -> anyhow::Result<String> {
        let Change {
            files,
            message,
            author,
        } = change;
        let mut script = format!(
            "commit refs/heads/{branch}\ncommitter {author} <sample@example.com> now\ndata {}\n{message}\n",
            message.len()
        );
        parent
            .iter()
            .try_for_each(|parent| writeln!(script, "from {parent}"))?;
        for (path, content) in files {
            match content {
                Some(content) => writeln!(
                    script,
                    "M 100644 inline {path}\ndata {}\n{content}",
                    content.len()
                )?,
                None => writeln!(script, "D {path}")?,
            }
        }
        self.run(
            &["fast-import", "--quiet", "--force", "--date-format=now"],
            "",
            script.as_bytes(),
        )?;
        Ok(self.head(branch).unwrap_or_default())
    }
}

impl Forge {
    /// Whether the request has the token, as git and its LFS client send it.
    pub(super) fn admits(&self, http: &HttpRequest) -> bool {
        let encoded = http
            .headers()
            .get("authorization")
            .and_then(|value| value.as_bytes().strip_prefix(b"Basic "));
        let credentials = encoded.and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
        credentials
            .is_some_and(|credentials| credentials.ends_with(format!(":{}", self.token).as_bytes()))
    }
}

/// Git's smart HTTP protocol. Every repository is private, so the token is always needed.
pub(super) async fn serve(
    forge: web::Data<Forge>,
    http: HttpRequest,
    path: web::Path<(String, String, String)>,
    body: web::Bytes,
) -> actix_web::Result<HttpResponse> {
    let (owner, name, action) = path.into_inner();
    let header = |name| {
        http.headers()
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
            .to_owned()
    };
    if !forge.admits(&http) {
        return Ok(HttpResponse::Unauthorized()
            .insert_header(("www-authenticate", "Basic"))
            .finish());
    }
    let repo = format!("{owner}/{name}").to_lowercase();
    let is_listing = action == "info/refs";
    let service = if is_listing {
        http.query_string().trim_start_matches("service=")
    } else {
        &action
    };
    let program = ["upload-pack", "receive-pack"]
        .into_iter()
        .find(|program| service.strip_prefix("git-") == Some(program));
    let git = lock(&forge.repos).named(&repo).map(|repo| forge.git(repo));
    let (Some(program), Some(git)) = (program, git) else {
        return Ok(HttpResponse::NotFound().finish());
    };
    let fault = forge.take_fault(&http).await;
    if let Some(fault) = fault.as_ref().filter(|fault| !fault.after) {
        return Ok(fault.response());
    }

    let protocol = header("git-protocol");
    let mut answer = Vec::new();
    if is_listing && !(program == "upload-pack" && protocol.contains("version=2")) {
        write!(
            answer,
            "{:04x}# service={service}\n0000",
            service.len() + 15
        )?;
    }
    let says = |wanted: &[u8]| body.windows(wanted.len()).any(|word| word == wanted);
    if says(b"want ") && says(b"deepen ") && program == "upload-pack" {
        forge.downloads.record(|| json!(repo));
    }
    let arguments: Vec<_> = [program, "--stateless-rpc"]
        .into_iter()
        .chain(is_listing.then_some("--advertise-refs"))
        .chain(["."])
        .collect();
    answer.extend(
        web::block(move || git.run(&arguments, &protocol, &body))
            .await?
            .map_err(ErrorInternalServerError)?,
    );
    let kind = format!(
        "application/x-{service}-{}",
        if is_listing {
            "advertisement"
        } else {
            "result"
        }
    );
    Ok(fault.map_or_else(
        || HttpResponse::Ok().content_type(kind).body(answer),
        |fault| fault.response(),
    ))
}
