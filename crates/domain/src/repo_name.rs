//! Repository names, read from whatever people paste.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::{
    refusal::{Refusal, RefusalKind},
    text,
};

/// `owner/name`. Both parts are safe in a path, a URL and an argument.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct RepoName(String);

impl RepoName {
    fn new(owner: &str, name: &str) -> Result<Self, String> {
        let fits = |part: &str, max| {
            (1..=max).contains(&part.len())
                && part
                    .bytes()
                    .all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
        };
        if !fits(owner, 40) || owner.starts_with(['-', '.']) {
            return Err(format!(
                "`{}` cannot be an owner's name",
                text::one_line(owner, 60)
            ));
        }
        if !fits(name, 100) || name == "." || name == ".." {
            return Err(format!(
                "`{}` cannot be a repository's name",
                text::one_line(name, 120)
            ));
        }
        Ok(Self(format!("{owner}/{name}")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn owner(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }

    /// Forges ignore letter case, so this is the form to compare and to file under.
    pub fn key(&self) -> String {
        self.0.to_ascii_lowercase()
    }

    /// Whether `pattern` (`owner/name`, `owner/*` or `*`) covers this repository.
    pub fn matches(&self, pattern: &str) -> bool {
        pattern == "*"
            || pattern.eq_ignore_ascii_case(&self.0)
            || pattern
                .strip_suffix("/*")
                .is_some_and(|owner| owner.eq_ignore_ascii_case(self.owner()))
    }
}

impl TryFrom<String> for RepoName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl std::str::FromStr for RepoName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (owner, name) = text
            .split_once('/')
            .ok_or("a repository is named owner/name")?;
        Self::new(owner, name)
    }
}

impl std::fmt::Display for RepoName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// Which branch a session should plan on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BranchChoice {
    #[default]
    Default,
    Named(String),
    /// What follows `tree/` or `blob/` in a link. Only the list of branches tells where the branch's name ends.
    Linked(String),
}

impl BranchChoice {
    pub fn resolve<'a>(&self, default: &'a str, branches: &'a [String]) -> Result<&'a str, String> {
        let (wanted, is_link) = match self {
            Self::Default => (default, false),
            Self::Named(name) => (name.as_str(), false),
            Self::Linked(path) => (path.as_str(), true),
        };
        let fits = |branch: &&String| {
            wanted
                .strip_prefix(branch.as_str())
                .is_some_and(|rest| rest.is_empty() || is_link && rest.starts_with('/'))
        };
        let first = wanted.split('/').next().unwrap_or_default();
        let is_commit =
            first == "HEAD" || first.len() >= 7 && first.bytes().all(|b| b.is_ascii_hexdigit());
        match branches
            .iter()
            .filter(fits)
            .max_by_key(|branch| branch.len())
        {
            Some(branch) => Ok(branch),
            None if is_link && is_commit => Ok(default),
            None => Err(format!(
                "There is no branch `{}`. Name another one; the default is `{default}`.",
                text::one_line(if is_link { first } else { wanted }, 200)
            )),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RepoRef {
    pub repo: RepoName,
    pub branch: BranchChoice,
    /// The issue that the link leads to.
    pub issue: Option<i64>,
}

/// The one forge that this installation works with, as people see it.
#[derive(Debug, Clone)]
pub struct ForgeSite {
    pub url: Url,
    pub kind: ForgeKind,
    /// Patterns for [`RepoName::matches`]. An empty list allows every repository.
    pub allowed: Vec<String>,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ForgeKind {
    #[serde(rename = "github")]
    #[strum(serialize = "github")]
    GitHub,
    Gitea,
}

impl ForgeSite {
    /// Finds the repository in a name, a clone address or a link.
    pub fn parse(&self, pasted: &str) -> Result<RepoRef, Refusal> {
        let found = self.locate(pasted).map_err(|cause| {
            let message = format!(
                "`{}` is not a repository that planloop can use: {cause}. Give owner/name, or a link such as {}/owner/name.",
                text::one_line(&without_credentials(pasted), 200),
                self.base()
            );
            Refusal::new(RefusalKind::Invalid, "invalid_repository", message)
        })?;
        self.allow(&found.repo)?;
        Ok(found)
    }

    pub fn allow(&self, repo: &RepoName) -> Result<(), Refusal> {
        if self.allowed.is_empty() || self.allowed.iter().any(|pattern| repo.matches(pattern)) {
            return Ok(());
        }
        let message = format!(
            "{repo} is not on the allow-list. An operator can add it to PLANLOOP_ALLOWED_REPOS."
        );
        Err(Refusal::new(
            RefusalKind::Forbidden,
            "repository_not_allowed",
            message,
        ))
    }

    pub(crate) fn locate(&self, pasted: &str) -> Result<RepoRef, String> {
        // A Markdown link holds its address last.
        let pasted = pasted
            .rsplit_once("](")
            .map_or(pasted, |(_, address)| address);
        let wrapping =
            |c: char| c.is_whitespace() || "<>()[]{}\"'`,;“”‘’\u{200B}\u{FEFF}".contains(c);
        let pasted = pasted.trim_matches(wrapping);
        let address = pasted.split(['?', '#']).next().unwrap_or_default();
        let mut parts = self
            .path_of(address)?
            .split('/')
            .filter(|part| !part.is_empty());
        let (Some(owner), Some(name)) = (parts.next(), parts.next()) else {
            return Err("it does not name both an owner and a repository".into());
        };
        let rest: Vec<_> = parts.collect();
        if rest.contains(&"..") {
            return Err("its path holds `..`".into());
        }
        let name = strip_suffix_ignoring_case(name, ".git")
            .filter(|name| !name.is_empty())
            .unwrap_or(name);
        let branch = match rest.as_slice() {
            ["src" | "commits", "branch", path @ ..]
            | ["tree" | "blob" | "blame" | "commits", path @ ..]
                if !path.is_empty() =>
            {
                BranchChoice::Linked(percent_decode(&path.join("/")))
            }
            _ => BranchChoice::Default,
        };
        let issue = match rest.as_slice() {
            ["issues", number, ..] => Some(*number),
            [] => pasted[address.len()..].strip_prefix('#'),
            _ => None,
        };
        let issue = issue.and_then(|number| number.trim_end_matches(['.', ':']).parse().ok());
        Ok(RepoRef {
            repo: RepoName::new(owner, name)?,
            branch,
            issue: issue.filter(|number| *number > 0),
        })
    }

    /// What follows the forge's own address, or an error if `address` is somewhere else.
    fn path_of<'a>(&self, address: &'a str) -> Result<&'a str, String> {
        let (authority, path) = if let Some((scheme, rest)) = address.split_once("://") {
            if !["https", "http", "ssh", "git", "git+https", "git+ssh"]
                .contains(&scheme.to_ascii_lowercase().as_str())
            {
                return Err(format!(
                    "{}:// addresses are not supported",
                    text::one_line(scheme, 20)
                ));
            }
            rest.split_once('/').unwrap_or((rest, ""))
        } else {
            let (first, rest) = address.split_once('/').unwrap_or((address, ""));
            match address.split_once(':') {
                Some((authority, path)) if first.contains('@') && first.contains(':') => {
                    (authority, path)
                }
                _ if first.contains(':')
                    || self.is_own_host(first)
                    || first.contains('.') && rest.contains('/') =>
                {
                    (first, rest)
                }
                _ if address.starts_with(['/', '~']) => return Err("it is a path on a disk".into()),
                _ => return Ok(address),
            }
        };
        let host = authority.rsplit('@').next().unwrap_or_default();
        if !self.is_own_host(host) {
            let own = self.url.host_str().unwrap_or_default();
            return Err(format!(
                "it is on {}, and this installation works with {own}",
                text::one_line(host, 80)
            ));
        }
        let prefix = self.url.path().trim_matches('/');
        Ok(path
            .strip_prefix(prefix)
            .filter(|rest| rest.starts_with('/'))
            .unwrap_or(path))
    }

    /// The port is ignored: SSH uses another one, and requests only ever go to the configured address.
    fn is_own_host(&self, authority: &str) -> bool {
        let has_port = |(_, port): &(&str, &str)| port.bytes().all(|b| b.is_ascii_digit());
        let host = authority
            .rsplit_once(':')
            .filter(has_port)
            .map_or(authority, |(host, _)| host)
            .to_ascii_lowercase();
        self.url
            .host_str()
            .is_some_and(|own| own == host || host.strip_prefix("www.") == Some(own))
    }

    pub fn base(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }

    pub fn repo_url(&self, repo: &RepoName) -> String {
        format!("{}/{repo}", self.base())
    }

    /// A link to a file as it stands at `commit`, and to some of its lines.
    pub fn file_url(
        &self,
        repo: &RepoName,
        commit: &str,
        path: &str,
        lines: Option<(usize, usize)>,
    ) -> String {
        let view = match self.kind {
            ForgeKind::GitHub => "blob",
            ForgeKind::Gitea => "src/commit",
        };
        let anchor = match lines {
            Some((first, last)) if last > first => format!("#L{first}-L{last}"),
            Some((first, _)) => format!("#L{first}"),
            None => String::new(),
        };
        format!(
            "{}/{view}/{commit}/{}{anchor}",
            self.repo_url(repo),
            percent_encode(path)
        )
    }
}

fn without_credentials(address: &str) -> String {
    let parts = address
        .split_once("://")
        .and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1)));
    parts.map_or_else(
        || address.into(),
        |(scheme, rest)| format!("{scheme}://{rest}"),
    )
}

fn strip_suffix_ignoring_case<'a>(text: &'a str, suffix: &str) -> Option<&'a str> {
    let (start, end) = text.split_at_checked(text.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(start)
}

fn percent_decode(text: &str) -> String {
    text::storable(&percent_encoding::percent_decode_str(text).decode_utf8_lossy())
}

/// Encodes a path for a URL, keeping its slashes.
pub fn percent_encode(path: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    percent_encoding::utf8_percent_encode(path, RESERVED).to_string()
}
