//! A command's output: as a terminal would leave it, and no longer than a model can be shown.

use planloop_domain::{limits::TOOL_OUTPUT_BYTES, text};

const HEAD_BYTES: usize = TOOL_OUTPUT_BYTES / 4;
const TAIL_BYTES: usize = TOOL_OUTPUT_BYTES - HEAD_BYTES;
/// A longer line is passed on before it ends.
const LINE_BYTES: usize = 8 * 1024;

/// Turns bytes into whole lines without colours. Of a line that is drawn many times, as a progress bar is, the last
/// state stays.
#[derive(Default)]
pub(super) struct Lines {
    line: Vec<u8>,
    is_at_start_again: bool,
}

impl Lines {
    pub fn push(&mut self, bytes: &[u8]) -> String {
        let mut done = Vec::new();
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            let words = piece
                .strip_suffix(b"\r")
                .or(piece.strip_suffix(b"\n"))
                .unwrap_or(piece);
            if self.is_at_start_again && !words.is_empty() {
                self.line.clear();
            }
            self.line.extend(words);
            self.is_at_start_again = piece.ends_with(b"\r");
            if piece.ends_with(b"\n") {
                done.append(&mut self.line);
                done.push(b'\n');
            }
        }
        if self.line.len() > LINE_BYTES {
            // The last character may still lack some of its bytes.
            let unfinished = self
                .line
                .utf8_chunks()
                .last()
                .map_or(0, |chunk| chunk.invalid().len());
            done.extend(self.line.drain(..self.line.len() - unfinished));
        }
        plain(&done)
    }

    /// The line that has not ended.
    pub fn rest(&mut self) -> String {
        plain(&std::mem::take(&mut self.line))
    }
}

fn plain(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    // Line by line, so that an escape which is never closed swallows no more than that.
    let strip = |line: &str| match line.contains('\x1b') {
        true => anstream::adapter::strip_str(line).to_string(),
        false => line.to_owned(),
    };
    text.split('\n').map(strip).collect::<Vec<_>>().join("\n")
}

/// The start and the end of a text.
#[derive(Default)]
pub(super) struct Ends {
    head: String,
    tail: String,
    dropped: usize,
}

impl Ends {
    pub fn push(&mut self, more: &str) {
        let room = if self.tail.is_empty() {
            HEAD_BYTES - self.head.len()
        } else {
            0
        };
        let (start, rest) = more.split_at(more.floor_char_boundary(room));
        self.head.push_str(start);
        self.tail.push_str(rest);
        let excess = self.tail.len() - text::tail(&self.tail, TAIL_BYTES).len();
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    pub fn into_text(self) -> String {
        match self.dropped {
            0 => self.head + &self.tail,
            dropped => format!("{}\n… [cut: {dropped} bytes] …\n{}", self.head, self.tail),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Lines;

    #[test]
    fn output_reads_the_same_however_it_is_split() {
        let output = "10%\r50%\r\x1b[32m100%\x1b[0m\r\n日本語\r\r\n\x1b]unclosed\nlast".as_bytes();
        for size in 1..output.len() {
            let mut lines = Lines::default();
            let text: String = output.chunks(size).map(|chunk| lines.push(chunk)).collect();
            assert_eq!(text + &lines.rest(), "100%\n日本語\n\nlast", "{size}");
        }
    }
}
