//! Which of the things that people write on a pull request ask for a change, and what a run is told of them.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::{forge_text, limits, plan::code_block, text};

const COMMAND: &str = "/planloop";
/// How much of the diff above a comment's own lines, and how many earlier comments of its thread, are shown.
const LINES_ABOVE: usize = 3;
const EARLIER_COMMENTS: usize = 10;
/// Enough to name the file and the line.
const LEAST_BACKGROUND_BYTES: usize = 300;
const CUT_NOTE_BYTES: usize = 50;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Comment {
    pub id: u64,
    /// Empty for a deleted account.
    pub author: String,
    pub body: String,
}

/// A review that is submitted, and not dismissed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Review {
    pub comment: Comment,
    pub verdict: Verdict,
    pub lines: Vec<LineComment>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Approves,
    RequestsChanges,
    Comments,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LineComment {
    pub comment: Comment,
    pub thread: Thread,
    /// Where a comment on several lines starts.
    pub start_line: Option<u64>,
    /// Its lines have changed since, and are given as they were.
    pub is_outdated: bool,
    /// The diff, down to its last line.
    pub hunk: String,
}

/// A conversation at one place in the diff.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    /// Its first comment.
    pub id: u64,
    pub path: String,
    pub line: Option<u64>,
    /// The line is one of the base's, which the diff removes.
    pub is_removed: bool,
}

/// A comment that can be reacted to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommentId {
    Plain(u64),
    OnLine(u64),
}

/// Something that a person asks of a pull request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Feedback {
    /// The same each time that it is listed.
    pub key: String,
    pub author: String,
    pub text: String,
    /// Where it was asked, and so where it is answered.
    pub threads: Vec<Thread>,
    pub comments: Vec<CommentId>,
}

impl Feedback {
    /// `/planloop update`, which needs no run unless there is a conflict.
    pub fn asks_for_update(&self) -> bool {
        let words = self.text.trim_matches(|c: char| !c.is_alphanumeric());
        ["update", "update branch"]
            .iter()
            .any(|phrase| words.eq_ignore_ascii_case(phrase))
    }

    fn new(kind: &str, comment: &Comment, words: &str) -> Self {
        Self {
            key: format!("{kind}:{}", comment.id),
            author: comment.author.clone(),
            text: text::storable(&text::cut(words.trim(), limits::MESSAGE)),
            threads: Vec::new(),
            comments: Vec::new(),
        }
    }
}

/// The text, if there is anything in it to act on.
fn words(body: &str) -> Option<&str> {
    Some(body.trim())
        .filter(|body| body.contains(char::is_alphanumeric) && !forge_text::is_ours(body))
}

/// What follows `/planloop`, if the text starts with that. It may be nothing.
pub fn after_command(body: &str) -> Option<&str> {
    let rest = body.trim_start().strip_prefix(COMMAND);
    rest.filter(|rest| !rest.starts_with(char::is_alphanumeric))
}

fn command(body: &str) -> Option<&str> {
    after_command(body).and_then(words)
}

impl Comment {
    pub fn feedback(&self) -> Option<Feedback> {
        let feedback = Feedback::new("comment", self, command(&self.body)?);
        Some(Feedback {
            comments: vec![CommentId::Plain(self.id)],
            ..feedback
        })
    }
}

/// The line comments of one thread, oldest first.
pub fn comments_in(thread: u64, reviews: &[Review]) -> Vec<&LineComment> {
    let mut found: Vec<_> = reviews
        .iter()
        .flat_map(|review| &review.lines)
        .filter(|line| line.thread.id == thread)
        .collect();
    found.sort_by_key(|line| line.comment.id);
    found
}

impl Review {
    /// Remarks that come with an approval ask for nothing, unless they are addressed to planloop.
    /// `all` are the pull request's reviews, which hold the rest of each thread.
    pub fn feedback(&self, all: &[Review]) -> Option<Feedback> {
        let asking = |body| match self.verdict {
            Verdict::Approves => command(body),
            Verdict::Comments if self.lines.is_empty() => command(body),
            _ if body == COMMAND => None,
            Verdict::RequestsChanges | Verdict::Comments => words(body),
        };
        let opening = asking(self.comment.body.trim());
        let lines: Vec<_> = self
            .lines
            .iter()
            .filter_map(|line| Some((line, asking(line.comment.body.trim())?)))
            .collect();
        if opening.is_none() && lines.is_empty() {
            return None;
        }

        // The background gives way, so that no request is cut off.
        let asked =
            opening.map_or(0, str::len) + lines.iter().map(|(_, words)| words.len()).sum::<usize>();
        let share = limits::MESSAGE.saturating_sub(asked) / lines.len().max(1);
        let room = share
            .saturating_sub(CUT_NOTE_BYTES)
            .max(LEAST_BACKGROUND_BYTES);
        let places: String = lines
            .iter()
            .map(|(line, words)| {
                format!(
                    "\n\n{}{words}",
                    text::cut_middle(&line.background(all), room)
                )
            })
            .collect();
        Some(Feedback {
            threads: lines.iter().map(|(line, _)| line.thread.clone()).collect(),
            comments: lines
                .iter()
                .map(|(line, _)| CommentId::OnLine(line.comment.id))
                .collect(),
            ..Feedback::new(
                "review",
                &self.comment,
                &format!("{}{places}", opening.unwrap_or_default()),
            )
        })
    }
}

impl LineComment {
    fn background(&self, all: &[Review]) -> String {
        let mut earlier = comments_in(self.thread.id, all);
        earlier.retain(|line| line.comment.id < self.comment.id);
        let mut told = earlier.first().copied().unwrap_or(self).place();

        if !earlier.is_empty() {
            told.push_str(
                "Earlier in this thread, which is background and asks nothing by itself:\n",
            );
            for line in &earlier[earlier.len().saturating_sub(EARLIER_COMMENTS)..] {
                let said = text::cut(forge_text::without_marker(&line.comment.body).trim(), 4_000);
                let _ = writeln!(
                    told,
                    "> {}: {}",
                    line.comment.author,
                    said.replace('\n', "\n> ")
                );
            }
            told.push_str("The reply:\n");
        }
        told
    }

    /// The file, the range and the lines themselves.
    fn place(&self) -> String {
        let last = self.thread.line;
        let first = self.start_line.filter(|first| Some(*first) < last);
        let range = match (first, last) {
            (Some(first), Some(last)) => format!(":{first}-{last}"),
            (None, Some(last)) => format!(":{last}"),
            (_, None) => String::new(),
        };
        let remark = if self.is_outdated {
            ", as the file was then (these lines have changed since)"
        } else {
            ""
        };

        let mut wanted =
            LINES_ABOVE + 1 + last.zip(first).map_or(0, |(last, first)| last - first) as usize;
        let mut shown: Vec<_> = self
            .hunk
            .lines()
            .rev()
            .take_while(|line| {
                let is_wanted = wanted > 0;
                wanted = wanted.saturating_sub(usize::from(
                    !line.starts_with('-') || self.thread.is_removed,
                ));
                is_wanted
            })
            .collect();
        shown.reverse();
        let code = code_block("diff", text::tail(&shown.join("\n"), 8_000));
        format!("At {}{range}{remark}:\n{code}\n", self.thread.path)
    }
}
