//! What an outside agent says and does, for the run's log and for the run that goes on from it.

use std::{collections::HashMap, path::PathBuf};

use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, MessageId, Meta, SessionUpdate, ToolCall, ToolCallContent,
    ToolCallId, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use planloop_domain::text;

use super::tool_server;
use crate::{log::Log, tools};

const ACCOUNT_BYTES: usize = 64 * 1024;
const MESSAGE_BYTES: usize = 64 * 1024;
const OUTPUT_BYTES: usize = 8_000;
const OPEN_CALLS: usize = 256;
const WRITTEN_FILES: usize = 10_000;

pub(crate) struct Transcript {
    log: Log,
    /// The bridge's, which a command can print.
    key: String,
    planloops_tools: Vec<String>,
    /// Since it was last taken.
    account: String,
    written: Vec<PathBuf>,
    /// The message that is being streamed.
    message: String,
    message_id: Option<MessageId>,
    last_words: Option<String>,
    calls: HashMap<ToolCallId, OpenCall>,
}

struct OpenCall {
    call: ToolCall,
    is_logged: bool,
    /// Codex streams a command's output in a field of its own.
    streamed: String,
}

impl OpenCall {
    fn add_output(&mut self, meta: Option<&Meta>) {
        let piece = meta.and_then(|meta| meta.get("terminal_output_delta")?["data"].as_str());
        append_within(&mut self.streamed, piece.unwrap_or_default(), OUTPUT_BYTES);
    }
}

/// Keeps both ends of `whole`, and between one and two times `bytes` of it.
pub(crate) fn append_within(whole: &mut String, piece: &str, bytes: usize) {
    whole.push_str(piece);
    if whole.len() > 2 * bytes {
        *whole = text::cut_middle(whole, bytes).into();
    }
}

impl Transcript {
    pub(super) fn new(log: Log, key: &str) -> Self {
        Self {
            log,
            key: key.into(),
            planloops_tools: tools::planloops_own()
                .into_iter()
                .map(|spec| spec.name)
                .collect(),
            account: String::new(),
            written: Vec::new(),
            message: String::new(),
            message_id: None,
            last_words: None,
            calls: HashMap::new(),
        }
    }

    /// Its messages, and a line for each call, since this was last taken.
    pub fn take_account(&mut self) -> String {
        std::mem::take(&mut self.account)
    }

    /// The files that its editing tools have written since this was last taken.
    pub fn take_written(&mut self) -> Vec<PathBuf> {
        std::mem::take(&mut self.written)
    }

    /// Its latest whole message in this turn.
    pub fn last_words(&self) -> Option<String> {
        self.last_words.clone()
    }

    pub(super) fn forget_last_words(&mut self) {
        self.last_words = None;
    }

    pub fn note(&mut self, line: &str) {
        append_within(&mut self.account, &format!("{line}\n"), ACCOUNT_BYTES);
    }

    pub(super) fn add(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => self.add_words(chunk),
            SessionUpdate::ToolCall(call) => {
                self.end_message();
                self.follow(
                    OpenCall {
                        call,
                        is_logged: false,
                        streamed: String::new(),
                    },
                    false,
                );
            }
            SessionUpdate::ToolCallUpdate(ToolCallUpdate {
                tool_call_id,
                fields,
                meta,
                ..
            }) => {
                if let Some(mut open) = self.calls.remove(&tool_call_id) {
                    let is_retitled = fields.title.is_some();
                    open.call.update(fields);
                    open.add_output(meta.as_ref());
                    self.follow(open, is_retitled);
                }
            }
            _ => {}
        }
    }

    fn add_words(
        &mut self,
        ContentChunk {
            content,
            message_id,
            ..
        }: ContentChunk,
    ) {
        let ContentBlock::Text(words) = content else {
            return;
        };
        if message_id != self.message_id {
            self.end_message();
            self.message_id = message_id;
        }
        let words = self.clean(&words.text);
        self.log.write(&words);
        let room = MESSAGE_BYTES.saturating_sub(self.message.len());
        self.message.push_str(text::head(&words, room));
    }

    pub(super) fn end_message(&mut self) {
        let message = std::mem::take(&mut self.message);
        if message.trim().is_empty() {
            return;
        }
        if !message.ends_with('\n') {
            self.log.write("\n");
        }
        self.note(message.trim());
        self.last_words = Some(message.trim().into());
    }

    /// A pending call often has only a stand-in for a title, until its arguments have been streamed.
    fn follow(&mut self, mut open: OpenCall, is_retitled: bool) {
        let call = &open.call;
        // The runner logs the calls that it answers.
        if self.is_planloops(&call.title) {
            return;
        }
        if !open.is_logged && (is_retitled || call.status != ToolCallStatus::Pending) {
            open.is_logged = true;
            self.end_message();
            let title = self.clean(&call.title);
            let line = match call.kind {
                ToolKind::Execute => format!("$ {}", text::cut(&title, 2_000)),
                _ => format!("> {}", text::one_line(&title, 200)),
            };
            self.log.line(&line);
            self.note(&line);
        }

        if matches!(
            call.status,
            ToolCallStatus::Completed | ToolCallStatus::Failed
        ) {
            self.finish(&open);
        } else if self.calls.len() < OPEN_CALLS {
            self.calls.insert(call.tool_call_id.clone(), open);
        }
    }

    /// Agents put the server's name before a tool's, each with punctuation of its own.
    fn is_planloops(&self, title: &str) -> bool {
        let tool = title
            .split_once(tool_server::NAME)
            .filter(|(before, _)| before.len() < 10);
        let tool = tool.map(|(_, rest)| rest.trim_start_matches(['_', '.', '/', ':', ' ']));
        tool.is_some_and(|tool| self.planloops_tools.iter().any(|name| name == tool))
    }

    fn finish(&mut self, OpenCall { call, streamed, .. }: &OpenCall) {
        let has_failed = call.status == ToolCallStatus::Failed;
        if call.kind == ToolKind::Edit && !has_failed && self.written.len() < WRITTEN_FILES {
            let diffs = call.content.iter().filter_map(|content| match content {
                ToolCallContent::Diff(diff) => Some(&diff.path),
                _ => None,
            });
            let places = call.locations.iter().map(|place| &place.path);
            self.written.extend(diffs.chain(places).cloned());
        }

        if call.kind == ToolKind::Execute || has_failed {
            let output = self.clean(&output_of(call).unwrap_or_else(|| streamed.clone()));
            if !output.trim().is_empty() {
                self.log.line(text::cut_middle(&output, OUTPUT_BYTES));
            }
        }
        if has_failed {
            self.log.line("[failed]");
            self.note("[failed]");
        }
    }

    fn clean(&self, outside: &str) -> String {
        anstream::adapter::strip_str(outside)
            .to_string()
            .replace(&self.key, "[key]")
    }
}

fn output_of(call: &ToolCall) -> Option<String> {
    let raw = call
        .raw_output
        .as_ref()
        .and_then(|raw| raw.as_str().or(raw["output"].as_str()));
    let shown = call.content.iter().filter_map(|content| match content {
        ToolCallContent::Content(content) => match &content.content {
            ContentBlock::Text(words) => Some(&*words.text),
            _ => None,
        },
        _ => None,
    });
    let output = raw.map_or_else(|| shown.collect::<Vec<_>>().join("\n"), Into::into);
    (!output.is_empty()).then_some(output)
}
