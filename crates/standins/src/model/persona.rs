//! What the model says when no reply is scripted. It follows a few rules, and can plan and implement one change:
//! a `--shout` option for the sample repository. It keeps no state, so a repeated request gets the same reply.

mod implementer;

use serde_json::{Value, json};

use super::{
    Call, Reply,
    request::{Api, Message, Request, Role},
};
use crate::DEMO_REPO;

const NOTE_START: &str = "<planloop_note>";
const NOTE_END: &str = "</planloop_note>";
const GREETING: &str = "name=${1:-world}\necho \"Hello, $name!\"";
const LAST_TEST: &str = r#"expect "Hello, Ada!" Ada"#;
const ATTACHMENT_START: &str = "<attachment name=\"";
const ATTACHMENT_END: &str = "</attachment>";

fn say(text: impl Into<String>) -> Reply {
    Reply {
        text: text.into(),
        ..Reply::default()
    }
}

fn act<const N: usize>(text: &str, calls: [(&str, Value); N]) -> Reply {
    let calls = calls.into_iter().map(|(name, input)| Call {
        id: Call::new_id(),
        name: name.into(),
        input: Some(input),
        raw: None,
        form: Default::default(),
    });
    Reply {
        calls: calls.collect(),
        ..say(text)
    }
}

fn mentions(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

fn approves(text: &str) -> bool {
    mentions(
        text,
        &[
            "looks good",
            "approve",
            "lgtm",
            "ship it",
            "go ahead",
            "let's do it",
        ],
    ) && !mentions(text, &["?", "not ", "n't ", "but "])
}

fn shorten(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// What stands between each `start` and the next `end`.
fn between<'a>(mut text: &'a str, start: &str, end: &str) -> Vec<&'a str> {
    let mut found = Vec::new();
    while let Some((inside, rest)) = text
        .split_once(start)
        .and_then(|(_, rest)| rest.split_once(end))
    {
        found.push(inside);
        text = rest;
    }
    found
}

/// `text` without each stretch from `start` to the next `end`.
fn without(text: &str, start: &str, end: &str) -> String {
    let stretches = between(text, start, end).into_iter();
    stretches.fold(text.to_owned(), |text, inside| {
        text.replace(&format!("{start}{inside}{end}"), "")
    })
}

/// The request, split at the user's latest words.
struct Turn<'a> {
    request: &'a Request,
    words: &'a str,
    /// The message that has them, and all after it.
    messages: &'a [Message],
    /// The calls and results since.
    since: Vec<&'a Message>,
}

/// Whether message `index` has no words but planloop's own, added to the results of a round.
fn is_reminder(messages: &[Message], index: usize) -> bool {
    let has_results = |message: &Message| !message.results.is_empty();
    let follows_results = messages[index.saturating_sub(1)..=index]
        .iter()
        .any(has_results);
    follows_results && users_words(&messages[index].text).is_none()
}

/// The user's last words in a message, or its last note where it has none.
fn latest_words(text: &str) -> &str {
    users_words(text)
        .or_else(|| parts_from_last(text).next())
        .unwrap_or(text)
}

/// planloop's notes come before a message. One that was never answered stands before the next, or before the notes
/// of each Retry.
fn users_words(text: &str) -> Option<&str> {
    parts_from_last(text).find(|part| !part.starts_with(NOTE_START))
}

fn parts_from_last(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.rsplit(NOTE_END).map(str::trim);
    parts.filter(|part| !part.is_empty())
}

pub(super) fn reply(request: &Request) -> Reply {
    let mut reply = decide(request);
    let reasons = request.api == Api::Responses || request.dialect().is_some();
    if let Some(call) = reply.calls.first().filter(|_| reasons) {
        reply
            .thinking
            .get_or_insert_with(|| format!("The next thing to do is to call {}.", call.name));
    }
    reply
}

fn decide(request: &Request) -> Reply {
    let messages = &request.messages;
    let start = (0..messages.len())
        .filter(|&index| messages[index].role == "user" && !messages[index].text.is_empty())
        .filter(|&index| !implementer::is_aside(&messages[index]))
        .rfind(|&index| !is_reminder(messages, index))
        .unwrap_or(0);
    let whole = messages[start].text.as_str();
    let written = without(whole, ATTACHMENT_START, ATTACHMENT_END);
    let words = latest_words(&written);
    let turn = Turn {
        request,
        words,
        messages: &messages[start..],
        since: messages[start + 1..]
            .iter()
            .filter(|message| message.role == "assistant" || !message.results.is_empty())
            .collect(),
    };
    match request.role {
        Role::Chat => turn.chat(),
        Role::Runner | Role::Agent => turn.work(),
        Role::Doctor => turn.report_ready(),
        Role::Judge => act(
            "",
            [("judge_consent", json!({ "approved": approves(words) }))],
        ),
        Role::Summary => {
            let said = whole
                .split("[user]\n")
                .skip(1)
                .filter_map(|part| part.split("\n\n[").next()?.lines().last());
            say(format!(
                "The user said: {}",
                said.map(|line| shorten(line, 80))
                    .take(20)
                    .collect::<Vec<_>>()
                    .join(" / ")
            ))
        }
    }
}

impl Turn<'_> {
    fn rounds(&self) -> usize {
        self.since.len() / 2
    }

    /// The text of every message and result.
    fn history(&self) -> String {
        let texts = self.request.messages.iter().flat_map(|message| {
            message
                .results
                .iter()
                .map(|result| &result.text)
                .chain([&message.text])
        });
        texts.map(String::as_str).collect()
    }

    /// The name of each attachment of the message, and whether it came as an image.
    fn attachments(&self) -> Vec<(&str, bool)> {
        let message = &self.messages[0];
        between(&message.text, ATTACHMENT_START, ATTACHMENT_END)
            .into_iter()
            .filter_map(|inside| inside.split_once("\">"))
            .map(|(name, body)| {
                (
                    name,
                    body.starts_with("\nAn image") && !message.images.is_empty(),
                )
            })
            .collect()
    }

    /// Whether the message names an issue that it has been shown already.
    fn names_known_issue(&self) -> bool {
        self.named_repository().is_some_and(|link| {
            link.contains("/issues/") && self.history().contains(&format!("({link})"))
        })
    }

    /// Whether the last thing that the history says of a session is that one is active.
    fn is_planning(&self) -> bool {
        let all = self.history();
        let ends = [
            "It leaves no open issue",
            "the session is cancelled",
            "was cancelled",
            "its issue is filed",
            "its session is over",
        ]
        .map(|end| all.rfind(end));
        all.rfind("Planning session started") > ends.into_iter().max().flatten()
    }

    fn named_repository(&self) -> Option<&str> {
        let mut words = self
            .words
            .split_whitespace()
            .map(|word| word.trim_end_matches(['.', ',', '?', '!']));
        words.find(|word| {
            word.contains("://")
                || word.split('/').filter(|part| !part.is_empty()).count() == 2
                    && !word.contains('.')
        })
    }

    fn recent_repositories(&self) -> Vec<&str> {
        self.request
            .system
            .lines()
            .filter_map(|line| line.strip_prefix("- "))
            .filter(|line| line.starts_with("http"))
            .collect()
    }

    fn report_ready(&self) -> Reply {
        if let Some(result) = self.since.last().and_then(|last| last.results.first()) {
            return say(format!("The tool answered: {}", result.text));
        }
        let quoted = self.words.split('"').nth(1);
        act(
            "",
            [("report_ready", json!({ "word": quoted.unwrap_or("ready") }))],
        )
    }

    fn chat(&self) -> Reply {
        // The two turns that benchmarks time.
        let count = || {
            say((1..=50)
                .map(|n| n.to_string())
                .collect::<Vec<_>>()
                .join(" "))
        };
        match (self.words, self.since.as_slice()) {
            ("Check the plan three times, then count to 50.", _) if self.rounds() < 3 => {
                act("", [("get_plan_status", json!({}))])
            }
            ("Check the plan three times, then count to 50." | "Count to 50.", _) => count(),
            (_, [.., asked, answered]) => self.go_on(asked, answered),
            _ => self.begin(),
        }
    }

    fn begin(&self) -> Reply {
        let planning = self.is_planning();
        if planning && mentions(self.words, &["cancel", "never mind"]) {
            return act("", [("cancel_planning", json!({}))]);
        }
        if planning && approves(self.words) {
            return act(
                "",
                [(
                    "approve_plan",
                    json!({ "start": mentions(self.words, &["start"]) }),
                )],
            );
        }
        if planning && self.names_known_issue() {
            return read_the_code("I have read the issue. Reading the code now.");
        }
        let recent = self.recent_repositories();
        let chosen = recent.iter().copied().find(|url| {
            url.rsplit('/')
                .next()
                .is_some_and(|name| self.words.contains(name))
        });
        if let Some(repo) = self.named_repository().or(chosen.filter(|_| !planning)) {
            return act(
                "I'll fetch the repository and read it first.",
                [(
                    "start_planning",
                    json!({ "repo_url": repo, "task_description": shorten(self.words, 500) }),
                )],
            );
        }
        if planning {
            return read_the_code("Let me check that against the code.");
        }
        let attachments: Vec<_> = self
            .attachments()
            .into_iter()
            .map(|(name, is_image)| {
                format!("`{name}`{}", if is_image { " (an image)" } else { "" })
            })
            .collect();
        if !attachments.is_empty() {
            return say(format!("I have {}.", attachments.join(" and ")));
        }
        if mentions(self.words, &["task", "status"]) {
            return act("", [("list_tasks", json!({}))]);
        }
        if mentions(
            self.words,
            &["add ", "fix ", "implement ", "change ", "refactor "],
        ) {
            let offer = if recent.is_empty() {
                String::new()
            } else {
                format!(" You recently worked on {}.", recent.join(", "))
            };
            return say(format!(
                "Which repository is this for? Send me its URL.{offer}"
            ));
        }
        say(
            "I am a scripted model, so I know just one change: name the sample repository, and I will plan a `--shout` option for it.",
        )
    }

    fn go_on(&self, asked: &Message, answered: &Message) -> Reply {
        let (Some(call), Some(result)) = (asked.calls.first(), answered.results.first()) else {
            return say("Done.");
        };
        match call.name.as_str() {
            "start_planning" if result.text.starts_with("Planning session started") => {
                read_the_code("Planning session started. Reading the code now.")
            }
            "Read" if result.text.contains("--shout") && self.history().contains(DEMO_REPO) => say(
                "`--shout` is merged already, and it is the one change that I know. Restart the demo to make it again.",
            ),
            "Read" if !result.text.contains("Hello, $name!") => say(format!(
                "I can only plan for the sample repository as it first was. Reading `greet.sh` gave:\n\n{}",
                shorten(&result.text, 300)
            )),
            "Read" if self.rounds() == 1 && self.words.ends_with('?') => say(format!(
                "This is `greet.sh` today:\n\n```sh\n{}```",
                without_numbers(&result.text)
            )),
            "Read" => act(
                "",
                [(
                    "propose_plan",
                    plan(
                        Some(self.words).filter(|words| {
                            self.rounds() == 1 && !words.is_empty() && !self.names_known_issue()
                        }),
                        &self.attachments(),
                    ),
                )],
            ),
            "propose_plan" if result.text.starts_with("Revision") => {
                say("Here is the plan. Tell me what to change, or approve it.")
            }
            "approve_plan"
                if result
                    .text
                    .starts_with("The plan is approved and its issue") =>
            {
                let url = result
                    .text
                    .split("Issue: ")
                    .nth(1)
                    .and_then(|rest| rest.split_whitespace().next());
                say(format!(
                    "The plan is approved, and its issue is filed: {}",
                    url.unwrap_or_default()
                ))
            }
            _ => say(shorten(&result.text, 1_500)),
        }
    }
}

fn read_the_code(text: &str) -> Reply {
    let calls = [
        ("Read", json!({ "file_path": "greet.sh" })),
        ("Glob", json!({ "pattern": "**/*" })),
        ("Grep", json!({ "pattern": "Ada" })),
    ];
    Reply {
        thinking: Some(
            "The script, its tests and its README are all that there is to read.".into(),
        ),
        ..act(text, calls)
    }
}

fn without_numbers(read: &str) -> String {
    read.lines()
        .map(|line| format!("{}\n", line.split_once('\t').map_or(line, |(_, code)| code)))
        .collect()
}

fn plan(feedback: Option<&str>, attachments: &[(&str, bool)]) -> Value {
    let modify = |path: &str| json!({ "path": path, "action": "modify" });
    let feedback = feedback
        .map(|words| format!("\n\nYou asked: {}", shorten(words, 300)))
        .unwrap_or_default();
    let cited: String = attachments
        .iter()
        .map(|(name, _)| format!("\n\nSee `{name}`."))
        .collect();
    json!({
        "title": "Add a --shout option",
        "summary": format!("`greet.sh --shout` prints the greeting in capitals. Without the option, nothing changes.{feedback}{cited}"),
        "steps": [
            {
                "description": "Take `--shout` before the name, and pass the greeting through `tr` when it is given.",
                "files": [modify("greet.sh")],
                "evidence": [{ "path": "greet.sh", "line": 5, "quote": GREETING }],
            },
            {
                "description": "Test the option and show it in the README, as `AGENTS.md` asks.",
                "files": [modify("test.sh"), modify("README.md")],
                "evidence": [{ "path": "test.sh", "line": 12, "quote": LAST_TEST }],
            },
        ],
        "risks": ["`tr` leaves letters outside ASCII as they are."],
        "verify": ["sh test.sh"],
    })
}
