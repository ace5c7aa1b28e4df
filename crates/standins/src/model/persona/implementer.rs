//! What the scripted model does in a run.

use serde_json::json;

use super::{
    DEMO_REPO, GREETING, LAST_TEST, Message, Reply, Role, Turn, act, between, say, shorten, without,
};

/// The sections of a runner's first message. Its purpose comes after them.
const SECTION_ENDS: [&str; 5] = [
    "</plan>",
    "</sandbox>",
    "</earlier>",
    "</task>",
    "</record>",
];
const IMPLEMENT: &str = "Implement the plan.";
const IMPLEMENTED: &str = "The plan is implemented on this branch";
const RESOLVE: &str = "Resolve the conflicts";
const ANSWER: &str = "The user answers:";
const STEERING: &str = "<steering id=";
const TEMPLATE_REQUEST: &str = "The repository has a template for pull requests.";
/// Ends the command that notes a steering message, which tells it from the rest of the work.
const STEERED: &str = "# as the user said";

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
const LAST_EXAMPLE: &str = "sh greet.sh Ada      # Hello, Ada!";
const NEW_TEST: &str = r#"expect "HELLO, ADA!" --shout Ada"#;
const NEW_EXAMPLE: &str = "    sh greet.sh --shout  # HELLO, WORLD!";
const SHORT_TEST: &str = r#"expect "HELLO, ADA!" -s Ada"#;
const SHORT_EXAMPLE: &str = "    sh greet.sh -s       # HELLO, WORLD!";
const SUMMARY: &str = "I added `--shout` to `greet.sh`, with a test and an example in the README.";

/// Whether the message only adds to the work under way: steering, or an agent's own word that it was interrupted for it.
pub(super) fn is_aside(message: &Message) -> bool {
    let has = |words: &str| message.text.contains(words);
    let interrupts = [STEERING, "[Request interrupted by user", "<turn_aborted>"]
        .into_iter()
        .any(has);
    interrupts && ![IMPLEMENT, IMPLEMENTED, RESOLVE].into_iter().any(has)
}

/// The record of earlier runs can quote their purposes, so only what follows the sections counts.
fn purpose(assignment: &str) -> String {
    let ends = SECTION_ENDS.map(|end| Some(assignment.rfind(end)? + end.len()));
    let purpose = &assignment[ends.into_iter().flatten().max().unwrap_or(0)..];
    let purpose = without(purpose, TEMPLATE_REQUEST, "</template>");
    without(&purpose, STEERING, "</steering>")
}

fn note(words: &str) -> String {
    format!(
        "printf '%s\\n' '- {}' >> NOTES.md",
        shorten(words, 200).replace('\'', "")
    )
}

impl Turn<'_> {
    pub(super) fn work(&self) -> Reply {
        let noted = self
            .replies()
            .filter(|calls| calls.contains(STEERED))
            .count();
        if let Some(words) = self.steering().get(noted) {
            return self.shell("I'll note that.", format!("{} {STEERED}", note(words)));
        }

        let purpose = purpose(&self.messages[0].text);
        if purpose.contains(IMPLEMENT) {
            match self.request.role {
                Role::Agent => self.implement_in_shell(),
                _ => self.implement(),
            }
        } else if purpose.contains(RESOLVE) {
            self.resolve()
        } else if purpose.contains("CHANGELOG.md has no entry") {
            self.write_changelog()
        } else {
            self.note_request(&purpose)
        }
    }

    /// What the user has said to this run.
    fn steering(&self) -> Vec<&str> {
        self.messages
            .iter()
            .filter(|message| message.role == "user")
            .flat_map(|message| between(&message.text, STEERING, "</steering>"))
            .filter_map(|inside| Some(inside.split_once("\n\n")?.1.trim()))
            .collect()
    }

    /// The calls of each reply so far, as text.
    fn replies(&self) -> impl Iterator<Item = String> {
        self.messages
            .iter()
            .filter(|message| message.role == "assistant")
            .map(|message| json!(message.calls).to_string())
    }

    /// How many rounds of its work are done. To be steered, a run was held by a script, whose rounds do not count.
    fn progress(&self) -> usize {
        if self.steering().is_empty() {
            return self.rounds();
        }
        let marks = ["_step", "sed -i", ">> NOTES.md", "> CHANGELOG.md"];
        self.replies()
            .filter(|calls| {
                !calls.contains(STEERED) && marks.iter().any(|mark| calls.contains(*mark))
            })
            .count()
    }

    /// What follows the last `words` that planloop has said, in this run or one that it goes on from.
    fn told_after(&self, words: &str) -> Option<&str> {
        self.request
            .messages
            .iter()
            .rev()
            .filter(|message| message.role == "user")
            .find_map(|message| Some(message.text.rsplit_once(words)?.1))
    }

    /// Outside agents have editing tools of their own kinds, but all have a shell.
    fn shell(&self, text: &str, command: String) -> Reply {
        let tool = match self.request.role {
            Role::Agent => "shell",
            _ => "Bash",
        };
        act(text, [(tool, json!({ "command": command }))])
    }

    fn finish(&self, summary: &str) -> Reply {
        let mut text = summary.to_owned();
        if !self.steering().is_empty() {
            text += " I noted your message in `NOTES.md`.";
        }
        let request = self.told_after(TEMPLATE_REQUEST).unwrap_or_default();
        if let Some(template) = between(request, "<template>", "</template>").first() {
            text += &format!(
                "\n\n<pull_request>{}</pull_request>",
                template.replace("[ ]", "[x]")
            );
        }
        say(text)
    }

    fn implement(&self) -> Reply {
        let is_demo = self
            .told_after(&format!("The approved plan for {DEMO_REPO}:"))
            .is_some();
        let answer = self.told_after(ANSWER).filter(|_| is_demo);
        if is_demo && answer.is_none() {
            let question = json!({
                "question": "Should `--shout` have the short form `-s` too?",
                "options": ["Only --shout", "Add -s too"],
            });
            return act("The plan leaves one thing open.", [("ask_user", question)]);
        }

        let mut code = SHOUTING.to_owned();
        let mut tests = format!("{LAST_TEST}\n{NEW_TEST}");
        let mut examples = format!("{LAST_EXAMPLE}\n{NEW_EXAMPLE}");
        let mut summary = SUMMARY.to_owned();
        if answer.is_some_and(wants_short_form) {
            code = code.replace("= --shout ]", r#"= --shout ] || [ "${1:-}" = -s ]"#);
            tests.extend(["\n", SHORT_TEST]);
            examples.extend(["\n", SHORT_EXAMPLE]);
            summary += " Its short form is `-s`, as you asked.";
        }

        let tick = |tool: &'static str, step: u8| (tool, json!({ "step_number": step }));
        let edit = |path: &str, old: &str, new: String| {
            (
                "Edit",
                json!({ "file_path": path, "old_string": old, "new_string": new }),
            )
        };
        match self.progress() {
            0 => act(
                "Starting with the option itself.",
                [
                    tick("start_step", 1),
                    edit("greet.sh", GREETING, code),
                    tick("complete_step", 1),
                ],
            ),
            1 => act(
                "Now the test and the README.",
                [
                    tick("start_step", 2),
                    edit("test.sh", LAST_TEST, tests),
                    edit("README.md", LAST_EXAMPLE, examples),
                    ("Bash", json!({ "command": "sh test.sh" })),
                    tick("complete_step", 2),
                ],
            ),
            _ => self.finish(&summary),
        }
    }

    fn implement_in_shell(&self) -> Reply {
        let done = |step: u8| [("complete_step", json!({ "step_number": step }))];
        match self.progress() {
            0 => self.shell(
                "Starting with the option itself.",
                format!("sed -i '/^name=/,$d' greet.sh && cat >> greet.sh <<'END'\n{SHOUTING}\nEND"),
            ),
            1 => act("", done(1)),
            2 => self.shell(
                "Now the test and the README.",
                format!(
                    "sed -i '/^{LAST_TEST}/a {NEW_TEST}' test.sh && sed -i '/{LAST_EXAMPLE}/a \\{NEW_EXAMPLE}' README.md && sh test.sh"
                ),
            ),
            3 => act("", done(2)),
            _ => self.finish(SUMMARY),
        }
    }

    fn resolve(&self) -> Reply {
        if self.progress() > 0 {
            return self.finish("I kept both sides of each conflict.");
        }
        let listed = self
            .told_after("These files have conflicts:")
            .unwrap_or_default();
        let files: String = between(listed.lines().next().unwrap_or_default(), "`", "`")
            .iter()
            .map(|path| format!(" '{}'", path.replace('\'', r"'\''")))
            .collect();
        self.shell(
            "Both sides are wanted, so only the markers go.",
            format!("sed -i -e '/^<<<<<<< /d' -e '/^=======$/d' -e '/^>>>>>>> /d' --{files}"),
        )
    }

    fn write_changelog(&self) -> Reply {
        if self.progress() > 0 {
            return self.finish(
                "The `changelog` check wants an entry for each change, so I added one to `CHANGELOG.md`.",
            );
        }
        self.shell(
            "The log says what is missing.",
            r"printf '%s\n' '# Changes' '' '- `--shout` prints the greeting in capitals.' > CHANGELOG.md".into(),
        )
    }

    fn note_request(&self, purpose: &str) -> Reply {
        if self.progress() > 0 {
            return self.finish("I noted the request in `NOTES.md`.");
        }
        let request = purpose
            .lines()
            .rfind(|line| !line.trim().is_empty() && !line.starts_with('`'));
        self.shell("", note(request.unwrap_or_default()))
    }
}

fn wants_short_form(answer: &str) -> bool {
    let line = answer.lines().next().unwrap_or_default().to_lowercase();
    let has = |wanted: &[&str]| {
        line.split(|c: char| !c.is_alphanumeric() && c != '-')
            .any(|word| wanted.contains(&word))
    };
    has(&["-s", "yes", "both"]) && !has(&["no", "not", "only"])
}
