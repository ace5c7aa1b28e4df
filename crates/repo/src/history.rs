//! Log, Show and Blame, as the model calls them. They read the history that workers fetch behind planning.

use std::{fmt::Write, path::PathBuf, time::Duration};

use planloop_domain::{
    history::{ToolCall, ToolSpec},
    limits::TOOL_OUTPUT_BYTES,
    plan_check::tidy_path,
    refusal::Refusal,
    text,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{git::Git, whole::Whole};

const TIME_LIMIT: Duration = Duration::from_secs(20);
const USUAL_COMMITS: usize = 20;
const MOST_COMMITS: usize = 200;
const USUAL_LINES: usize = 200;
const MOST_LINES: usize = 2_000;
const SEARCH_BYTES: usize = 1_000;
const LINE_BYTES: usize = 2_000;
const SUMMARY_FORMAT: &str = "--format=%h %as %an: %s";

#[derive(Deserialize, JsonSchema)]
struct Log {
    /// Only commits that change this file or folder.
    path: Option<String>,
    /// Only commits whose message has this text, and those that add or remove it in the code.
    text: Option<String>,
    /// How many commits to list; 20 by default, and at most 200.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Show {
    /// An id as Log or Blame gives it, a tag, or something like `HEAD~2`.
    commit: String,
    /// Only its changes to this file or folder.
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Blame {
    /// Relative to the repository's root.
    file_path: String,
    /// The first line to show, from 1.
    offset: Option<usize>,
    /// How many lines to show; 200 by default.
    limit: Option<usize>,
}

pub fn specs() -> [ToolSpec; 3] {
    [
        ToolSpec::new::<Log>("Log", "List the repository's commits, newest first."),
        ToolSpec::new::<Show>("Show", "Show a commit's message and its diff."),
        ToolSpec::new::<Blame>(
            "Blame",
            "Show the commit that last changed each line of a file.",
        ),
    ]
}

pub fn is_history_tool(name: &str) -> bool {
    matches!(name, "Log" | "Show" | "Blame")
}

/// The history that leads to one commit.
pub struct History {
    repo: PathBuf,
    head: String,
}

impl Whole {
    /// `None` unless it has been fetched.
    pub fn history_of(&self, commit: &str) -> Option<History> {
        self.holds_history(commit).then(|| History {
            repo: self.history(),
            head: commit.into(),
        })
    }
}

impl History {
    /// git is ended when this is dropped.
    pub async fn run(&self, call: &ToolCall) -> Result<String, Refusal> {
        let reading = async {
            match call.name.as_str() {
                "Log" => self.log(call.arguments()?).await,
                "Show" => self.show(call.arguments()?).await,
                "Blame" => self.blame(call.arguments()?).await,
                other => Err(Refusal::invalid(format!(
                    "`{other}` is not a history tool."
                ))),
            }
        };
        let too_slow = |_| {
            Refusal::invalid(format!(
                "It took longer than {} seconds. Narrow it to a path, or to fewer lines.",
                TIME_LIMIT.as_secs()
            ))
        };
        tokio::time::timeout(TIME_LIMIT, reading)
            .await
            .map_err(too_slow)?
    }

    /// `advice` says how to get the rest of an output that is cut.
    async fn git(&self, arguments: &[&str], bytes: usize, advice: &str) -> Result<String, Refusal> {
        let git = Git::new(&self.repo, arguments.iter().copied());
        let (output, is_cut) = git
            .start_of_output(bytes)
            .await
            .map_err(|error| Refusal::invalid(error.to_string()))?;
        let mut shown: String = output
            .lines()
            .flat_map(|line| [text::cut(line, LINE_BYTES), "\n".into()])
            .collect();
        if is_cut {
            let _ = write!(shown, "[cut. {advice}]");
        }
        Ok(shown)
    }

    async fn log(&self, Log { path, text, limit }: Log) -> Result<String, Refusal> {
        let path = optional_path(path)?;
        let count = format!(
            "--max-count={}",
            limit.unwrap_or(USUAL_COMMITS).clamp(1, MOST_COMMITS)
        );
        let list = async |filter: &[&str]| {
            let mut arguments = [
                &["log", SUMMARY_FORMAT, &count],
                filter,
                &[&self.head, "--"],
            ]
            .concat();
            arguments.extend(path.as_deref());
            let found = self
                .git(&arguments, TOOL_OUTPUT_BYTES / 2, "Ask for fewer commits.")
                .await?;
            Ok::<_, Refusal>(if found.is_empty() {
                "No commit matches.\n".into()
            } else {
                found
            })
        };

        let Some(wanted) = text.filter(|wanted| !wanted.is_empty()) else {
            return list(&[]).await;
        };
        if wanted.len() > SEARCH_BYTES {
            return Err(Refusal::too_large(format!(
                "`text` may have {SEARCH_BYTES} bytes."
            )));
        }
        let in_messages = list(&[
            "--fixed-strings",
            "--regexp-ignore-case",
            &format!("--grep={wanted}"),
        ])
        .await?;
        // This reads every diff, so it is given up before it can cost the answer above.
        let in_code = tokio::time::timeout(
            TIME_LIMIT / 2,
            list(&["--no-textconv", &format!("-S{wanted}")]),
        )
        .await;
        let in_code =
            in_code.unwrap_or_else(|_| Ok("That search took too long. Give a path.".into()))?;
        Ok(format!(
            "Commits whose message has it:\n{in_messages}\nCommits that add or remove it:\n{in_code}"
        ))
    }

    async fn show(&self, Show { commit, path }: Show) -> Result<String, Refusal> {
        let path = optional_path(path)?;
        let commit = self.resolve(commit.trim()).await?;
        let mut arguments = vec![
            "show",
            "--no-ext-diff",
            "--no-textconv",
            "--first-parent",
            "--stat=120",
            "--stat-count=100",
            "--patch",
            "--format=commit %H%nParents: %p%nAuthor: %an, %as%n%n%B",
            &commit,
            "--",
        ];
        arguments.extend(path.as_deref());
        let shown = self
            .git(
                &arguments,
                TOOL_OUTPUT_BYTES,
                "Give a path to see the rest.",
            )
            .await?;
        Ok(if shown.is_empty() {
            "That commit does not change that path.".into()
        } else {
            shown
        })
    }

    /// The id of the commit that the model means. What it gave never reaches git as an option.
    async fn resolve(&self, name: &str) -> Result<String, Refusal> {
        let unknown = || {
            Refusal::invalid(format!(
                "`{}` is no commit of this repository. Log lists them.",
                text::one_line(name, 100)
            ))
        };
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-/~^+@".contains(c);
        if name.len() > 200
            || !name.starts_with(char::is_alphanumeric)
            || !name.chars().all(is_plain)
        {
            return Err(unknown());
        }
        let wanted = match name.strip_prefix("HEAD") {
            Some(steps) => format!("{}{steps}^{{commit}}", self.head),
            None => format!("{name}^{{commit}}"),
        };
        let found = Git::new(&self.repo, ["rev-parse", "--verify", "--quiet", &wanted])
            .text()
            .await;
        found.map_err(|_| unknown())
    }

    async fn blame(
        &self,
        Blame {
            file_path,
            offset,
            limit,
        }: Blame,
    ) -> Result<String, Refusal> {
        let path = tidy_path(&file_path).map_err(Refusal::invalid)?;
        let first = offset.unwrap_or(1).clamp(1, u32::MAX as usize / 2);
        let count = limit.unwrap_or(USUAL_LINES).clamp(1, MOST_LINES);
        // One line more than is shown tells whether the file goes on.
        let range = format!("-L{first},+{}", count + 1);
        let arguments = [
            "blame",
            "--no-textconv",
            "--root",
            "--date=short",
            &range,
            &self.head,
            "--",
            &path,
        ];
        let blamed = self
            .git(&arguments, TOOL_OUTPUT_BYTES, "Ask for fewer lines.")
            .await?;

        let mut lines = blamed.split_inclusive('\n');
        let mut shown: String = lines.by_ref().take(count).collect();
        if lines.next().is_some() {
            let _ = write!(shown, "[cut. Go on with offset {}.]", first + count);
        }
        Ok(shown)
    }
}

fn optional_path(path: Option<String>) -> Result<Option<String>, Refusal> {
    let given = path.filter(|path| !matches!(path.trim(), "" | "." | "./" | "/"));
    given
        .map(|path| tidy_path(&path).map_err(Refusal::invalid))
        .transpose()
}
