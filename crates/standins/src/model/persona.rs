//! What the model says when no reply is scripted. It follows a few rules, and can plan and implement one change:
//! a `--shout` option for the sample repository. It keeps no state, so a repeated request gets the same reply.

use serde_json::{Value, json};

use super::{
    Call, Reply,
    request::{Api, Message, Request, Role},
};

/// The sections of a runner's first message. Its purpose comes after them.
const SECTION_ENDS: [&str; 5] = [
    "</plan>",
    "</sandbox>",
    "</earlier>",
    "</task>",
    "</record>",
];
const NOTE_START: &str = "<planloop_note>";
const NOTE_END: &str = "</planloop_note>";
const GREETING: &str = "name=${1:-world}\necho \"Hello, $name!\"";
const SHOUTING: &str = r#"shout=false
if [ "${1:-}" = --shout ]; then
    shout=true
    shift
fi

greeting="Hello, ${1:-world}!"
if $shout; then
    echo "$greeting" | tr '[:lower:]' '[:upper:]'
else
    echo "$greeting"
fi"#;
const LAST_TEST: &str = r#"expect "Hello, Ada!" Ada"#;
const LAST_EXAMPLE: &str = "sh greet.sh Ada      # Hello, Ada!";
const NEW_TEST: &str = r#"expect "HELLO, ADA!" --shout Ada"#;
const NEW_EXAMPLE: &str = "    sh greet.sh --shout  # HELLO, WORLD!";
const IMPLEMENT: &str = "Implement the plan.";
const SUMMARY: &str = "I added `--shout` to `greet.sh`, with a test and an example in the README.";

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

/// The request, split at the user's latest words.
struct Turn<'a> {
    request: &'a Request,
    words: &'a str,
    /// The calls and results since.
    since: Vec<&'a Message>,
}

/// Whether message `index` has no words but planloop's own, added to the results of a round.
fn is_reminder(messages: &[Message], index: usize) -> bool {
    let has_results = |message: &Message| !message.results.is_empty();
    let follows_results = messages[index.saturating_sub(1)..=index]
        .iter()
        .any(has_results);
    let mut parts = messages[index].text.split(NOTE_END).map(str::trim);
    follows_results && parts.all(|part| part.is_empty() || part.starts_with(NOTE_START))
}

/// The record of earlier runs can quote their purposes, so only what follows the sections counts.
fn purpose(assignment: &str) -> &str {
    let ends = SECTION_ENDS.map(|end| Some(assignment.rfind(end)? + end.len()));
    &assignment[ends.into_iter().flatten().max().unwrap_or(0)..]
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
        .rfind(|&index| !is_reminder(messages, index))
        .unwrap_or(0);
    let whole = messages[start].text.as_str();
    // planloop's notes come first. A message that was never answered stands before the next one.
    let words = whole
        .rsplit(NOTE_END)
        .map(str::trim)
        .find(|words| !words.is_empty())
        .unwrap_or(whole);
    let turn = Turn {
        request,
        words,
        since: messages[start + 1..]
            .iter()
            .filter(|message| message.role == "assistant" || !message.results.is_empty())
            .collect(),
    };
    match request.role {
        Role::Chat => turn.chat(),
        Role::Runner => turn.implement(purpose(whole)),
        Role::Agent => turn.implement_in_shell(purpose(whole)),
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

    /// Whether the last thing that the history says of a session is that one is active.
    fn is_planning(&self) -> bool {
        let texts = self.request.messages.iter().flat_map(|message| {
            message
                .results
                .iter()
                .map(|result| &result.text)
                .chain([&message.text])
        });
        let all = texts.map(String::as_str).collect::<String>();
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
                    plan(Some(self.words).filter(|_| self.rounds() == 1)),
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

    fn implement(&self, purpose: &str) -> Reply {
        let tick = |tool: &'static str, step: u8| (tool, json!({ "step_number": step }));
        let edit = |path: &str, old: &str, new: String| {
            (
                "Edit",
                json!({ "file_path": path, "old_string": old, "new_string": new }),
            )
        };
        if !purpose.contains(IMPLEMENT) {
            return self.note_request("Bash", purpose);
        }
        match self.rounds() {
            0 => act(
                "Starting with the option itself.",
                [
                    tick("start_step", 1),
                    edit("greet.sh", GREETING, SHOUTING.into()),
                    tick("complete_step", 1),
                ],
            ),
            1 => act(
                "Now the test and the README.",
                [
                    tick("start_step", 2),
                    edit("test.sh", LAST_TEST, format!("{LAST_TEST}\n{NEW_TEST}")),
                    edit(
                        "README.md",
                        LAST_EXAMPLE,
                        format!("{LAST_EXAMPLE}\n{NEW_EXAMPLE}"),
                    ),
                    ("Bash", json!({ "command": "sh test.sh" })),
                    tick("complete_step", 2),
                ],
            ),
            _ => say(SUMMARY),
        }
    }

    /// Outside agents have editing tools of their own kinds, but all have a shell.
    fn implement_in_shell(&self, purpose: &str) -> Reply {
        if !purpose.contains(IMPLEMENT) {
            return self.note_request("shell", purpose);
        }
        let shell = |command: String| [("shell", json!({ "command": command }))];
        let done = |step: u8| [("complete_step", json!({ "step_number": step }))];
        match self.rounds() {
            0 => act(
                "Starting with the option itself.",
                shell(format!(
                    "sed -i '/^name=/,$d' greet.sh && cat >> greet.sh <<'END'\n{SHOUTING}\nEND"
                )),
            ),
            1 => act("", done(1)),
            2 => act(
                "Now the test and the README.",
                shell(format!(
                    "sed -i '/^{LAST_TEST}/a {NEW_TEST}' test.sh && sed -i '/{LAST_EXAMPLE}/a \\{NEW_EXAMPLE}' README.md && sh test.sh"
                )),
            ),
            3 => act("", done(2)),
            _ => say(SUMMARY),
        }
    }

    fn note_request(&self, shell: &str, purpose: &str) -> Reply {
        let request = purpose
            .lines()
            .rfind(|line| !line.trim().is_empty() && !line.starts_with('`'))
            .unwrap_or_default();
        let note = format!(
            "printf '%s\\n' '- {}' >> NOTES.md",
            shorten(request, 200).replace('\'', "")
        );
        if self.rounds() == 0 {
            act("", [(shell, json!({ "command": note }))])
        } else {
            say("I noted the request in `NOTES.md`.")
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

fn plan(feedback: Option<&str>) -> Value {
    let modify = |path: &str| json!({ "path": path, "action": "modify" });
    let feedback = feedback
        .map(|words| format!("\n\nYou asked: {}", shorten(words, 300)))
        .unwrap_or_default();
    json!({
        "title": "Add a --shout option",
        "summary": format!("`greet.sh --shout` prints the greeting in capitals. Without the option, nothing changes.{feedback}"),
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
