//! Summarising a history, so that a shorter one can take its place.

use std::fmt::Write;

use planloop_domain::{
    history::{Entry, ToolResult},
    text,
    usage::Usage,
};

use crate::model::{Model, ModelError, Request, meter};

const PROMPT: &str = include_str!("../prompts/summary.md");
const TOOL_TEXT_BYTES: usize = 1_500;
const SMALLEST_PART: usize = 2_000;

/// A history is shortened when it fills this share of the context window, which leaves room for a reply.
pub fn is_crowded(request: &Request, context_tokens: usize) -> bool {
    request.estimated_tokens() > context_tokens / 4 * 3
}

/// Folds `entries` into `earlier`, a part at a time, so that a history of any length fits the model.
/// `spent` gets the usage of each call, including one that fails.
pub async fn summarise(
    model: &dyn Model,
    earlier: Option<&str>,
    entries: &[Entry],
    context_tokens: usize,
    spent: &mut Vec<Usage>,
) -> Result<String, ModelError> {
    let transcript = transcript(entries);
    let mut summary = earlier.unwrap_or_default().to_owned();
    let mut rest = transcript.as_str();
    let mut part_bytes = context_tokens.max(SMALLEST_PART);
    while !rest.is_empty() {
        let part = text::head(rest, part_bytes);
        let text = format!(
            "<summary_so_far>\n{summary}\n</summary_so_far>\n\n<transcript>\n{part}\n</transcript>"
        );
        let mut used = Usage::default();
        let reply = model
            .reply(
                &Request::new(PROMPT, &[], &[Entry::user(text)]),
                &mut meter(&mut used),
            )
            .await;
        spent.extend((used.total() > 0).then_some(used));
        match reply {
            Ok(reply) => {
                let text = Entry::Assistant {
                    blocks: reply.blocks,
                }
                .spoken();
                if text.is_empty() {
                    return Err(ModelError::transient("The model sent an empty summary."));
                }
                summary = text::cut(&text, part_bytes / 2).into();
                rest = &rest[part.len()..];
            }
            Err(ModelError::ContextTooLong) if part.len() > SMALLEST_PART => {
                part_bytes = part.len() / 2
            }
            Err(error) => return Err(error),
        }
    }
    Ok(summary)
}

/// Tool traffic is most of a history and can be fetched again, so it is cut. What people said is not.
pub fn transcript(entries: &[Entry]) -> String {
    let mut transcript = String::new();
    for entry in entries {
        let _ = match entry {
            Entry::User { text, .. } => writeln!(transcript, "[user]\n{text}\n"),
            Entry::Assistant { .. } => {
                let calls = entry.calls().map(|call| {
                    format!(
                        "\n[calls {}] {}",
                        call.name,
                        text::cut(&call.input.to_string(), TOOL_TEXT_BYTES)
                    )
                });
                writeln!(
                    transcript,
                    "[assistant]\n{}{}\n",
                    entry.spoken(),
                    calls.collect::<String>()
                )
            }
            Entry::Results { results } => {
                results
                    .iter()
                    .try_for_each(|ToolResult { name, output, .. }| {
                        writeln!(
                            transcript,
                            "[result of {name}]\n{}\n",
                            text::cut_middle(&output.text, TOOL_TEXT_BYTES)
                        )
                    })
            }
        };
    }
    transcript
}
