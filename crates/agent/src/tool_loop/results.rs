//! Keeping tool results within the context window, and noticing when they repeat.

use planloop_domain::{
    history::{Entry, ToolResult},
    text,
};

const CUT_NOTE: &str = "\n[The middle was cut to fit the context window. Ask for less at a time.]";

/// Cuts the largest of one reply's results until together they fill about a third of the context window, which is
/// as many bytes as it has tokens.
pub(super) fn fit(results: &mut [ToolResult], context_tokens: usize) {
    let mut outputs: Vec<_> = results
        .iter_mut()
        .map(|result| &mut result.output.text)
        .collect();
    outputs.sort_by_key(|output| std::cmp::Reverse(output.len()));
    let mut room = context_tokens;
    while let Some(smallest) = outputs.pop() {
        let share = room / (outputs.len() + 1);
        room -= smallest.len().min(share);
        if smallest.len() > share {
            *smallest = format!("{}{CUT_NOTE}", text::cut_middle(smallest, share));
        }
    }
}

/// How often, since the user last wrote, the model has made its latest calls and got the same results.
pub fn repeats(entries: &[Entry]) -> usize {
    let since = entries
        .rsplit(|entry| matches!(entry, Entry::User { .. }))
        .next()
        .unwrap_or_default();
    let mut rounds = since.rchunks_exact(2).map(|round| {
        let calls: Vec<_> = round[0]
            .calls()
            .map(|call| (&call.name, &call.input))
            .collect();
        let outputs: Vec<_> = round[1]
            .results()
            .iter()
            .map(|result| &result.output)
            .collect();
        (calls, outputs)
    });
    let Some(latest) = rounds.next() else {
        return 0;
    };
    1 + rounds.filter(|round| *round == latest).count()
}
