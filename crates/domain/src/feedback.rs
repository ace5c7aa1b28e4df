//! Which of the things that people write on a pull request ask for a change.

use crate::{limits, text};

const COMMAND: &str = "/planloop";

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
    pub path: String,
    pub line: Option<u64>,
    /// The line of the diff that it stands at.
    pub code: String,
    pub body: String,
}

/// Something that a person asks of a pull request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Feedback {
    /// The same each time that it is listed.
    pub key: String,
    pub author: String,
    pub text: String,
}

impl Feedback {
    /// `None` if there is nothing in it to act on.
    fn new(kind: &str, comment: &Comment, words: &str) -> Option<Self> {
        let words = words.trim();
        words.contains(char::is_alphanumeric).then(|| Self {
            key: format!("{kind}:{}", comment.id),
            author: comment.author.clone(),
            text: text::storable(&text::cut(words, limits::MESSAGE)),
        })
    }
}

/// What follows `/planloop`, if the text starts with that.
fn command(body: &str) -> Option<&str> {
    let rest = body.trim_start().strip_prefix(COMMAND)?;
    (!rest.starts_with(char::is_alphanumeric)).then_some(rest.trim())
}

impl Comment {
    pub fn feedback(&self) -> Option<Feedback> {
        Feedback::new("comment", self, command(&self.body)?)
    }
}

impl Review {
    /// Remarks that come with an approval ask for nothing, unless they are addressed to planloop.
    pub fn feedback(&self) -> Option<Feedback> {
        let asking = |body| match self.verdict {
            Verdict::Approves => command(body),
            Verdict::RequestsChanges | Verdict::Comments => Some(body),
        };
        let places: String = self
            .lines
            .iter()
            .filter_map(|line| line.describe(asking(&line.body)?))
            .collect();
        let opening = match self.verdict {
            Verdict::Comments if places.is_empty() => command(&self.comment.body),
            _ => asking(&self.comment.body),
        };
        Feedback::new(
            "review",
            &self.comment,
            &format!("{}{places}", opening.unwrap_or_default()),
        )
    }
}

impl LineComment {
    fn describe(&self, words: &str) -> Option<String> {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let code = text::one_line(&self.code, 200);
        (!words.trim().is_empty()).then(|| format!("\n\nAt {}{line} ({code}):\n{words}", self.path))
    }
}
