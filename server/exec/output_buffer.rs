//! What a command has printed and nobody has read yet.

use std::collections::VecDeque;
use std::sync::Arc;

use base::secrets::Redacted;
use base::text::Text;

/// Enough of what came before to recognise the rest of a private key.
const CONTEXT_BYTES: usize = 8 << 10;
const MOST_LINES: usize = 2_000;

/// The unread end of one output stream. The oldest bytes are dropped when it is full.
pub struct OutputBuffer {
    /// The context, and then what is unread.
    bytes: VecDeque<u8>,
    /// How many of `bytes` have been read or skipped, and are kept only for redaction.
    context: usize,
    capacity: usize,
    dropped: usize,
}

/// The end of what was unread, redacted.
pub struct OutputExcerpt {
    /// The redacted output.
    pub text: String,
    /// The limit that cut the output, if any: `bytes` or `lines`.
    pub truncated_by: Option<&'static str>,
    /// Bytes that did not fit the buffer.
    pub dropped: usize,
    /// Bytes that did not fit this excerpt.
    pub omitted: usize,
}

impl OutputBuffer {
    /// An empty buffer that keeps at most `capacity` unread bytes.
    pub fn new(capacity: usize) -> Self {
        Self { bytes: VecDeque::new(), context: 0, capacity, dropped: 0 }
    }

    /// Appends output, and drops the oldest that no longer fits.
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        self.dropped += self.keep_last(self.capacity);
    }

    /// How many bytes have come since the last read, those that were dropped included.
    pub fn unread_bytes(&self) -> usize {
        self.bytes.len() - self.context + self.dropped
    }

    /// All of the unread output, with any credentials still in it.
    pub fn unredacted(&mut self) -> String {
        String::from_utf8_lossy(&self.bytes.make_contiguous()[self.context..]).into_owned()
    }

    /// Reads the last `max_bytes` of the unread output, redacted. While more may come, an
    /// unfinished character or credential stays for the next time.
    pub fn take(&mut self, max_bytes: usize, is_complete: bool) -> OutputExcerpt {
        let mut omitted = self.keep_last(max_bytes);
        let (before, unread) = self.bytes.make_contiguous().split_at(self.context);
        let ready = &unread[..unread.len() - if is_complete { 0 } else { unfinished(unread) }];
        let before = String::from_utf8_lossy(before);
        let count = ready.len();
        let whole = format!("{before}{}", String::from_utf8_lossy(ready));
        let view = Redacted::of(&Arc::new(Text::new(whole.as_str())));
        let range = view.to_redacted(&(before.len()..whole.len()));
        let text = view.text.as_str().get(range).filter(|_| count > 0).unwrap_or_default();
        self.pass(count);

        let by_bytes = text.ceil_char_boundary(text.len().saturating_sub(max_bytes));
        let lines = text.split_inclusive('\n').rev().take(MOST_LINES);
        let by_lines = text.len() - lines.map(str::len).sum::<usize>();
        let start = by_bytes.max(by_lines);
        omitted += start;
        let dropped = std::mem::take(&mut self.dropped);
        let limit = if by_lines > by_bytes { "lines" } else { "bytes" };
        let truncated_by = (omitted + dropped > 0).then_some(limit);
        OutputExcerpt { text: text[start..].to_owned(), truncated_by, dropped, omitted }
    }

    /// Skips all but the last `most` unread bytes, and returns how many it skipped.
    fn keep_last(&mut self, most: usize) -> usize {
        let mut excess = (self.bytes.len() - self.context).saturating_sub(most);
        if excess > 0 {
            let following = self.bytes.range(self.context + excess..).take(3);
            excess += following.take_while(|byte| *byte & 0xc0 == 0x80).count();
        }
        self.pass(excess);
        excess
    }

    fn pass(&mut self, count: usize) {
        let forgotten = (self.context + count).saturating_sub(CONTEXT_BYTES);
        self.bytes.drain(..forgotten);
        self.context = self.context + count - forgotten;
    }
}

/// The length of an ending that cannot be judged yet. A prompt must not wait for its answer, so
/// short words, ordinary words and those that close like a prompt do not count.
fn unfinished(bytes: &[u8]) -> usize {
    let broken = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    let word = bytes.rsplit(|byte| !byte.is_ascii_graphic()).next().unwrap_or_default();
    let is_suspect = (8..CONTEXT_BYTES).contains(&word.len())
        && !word[1..].iter().all(u8::is_ascii_lowercase)
        && !word.last().is_some_and(|last| b":?>.])$#%".contains(last));
    if is_suspect { word.len() } else { broken }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_or_a_character_may_be_split_anywhere() {
        let line = format!("é ghp_{} é\n", "aB3dE6gH9jK2".repeat(3));
        for cut in 0..line.len() {
            let mut stream = OutputBuffer::new(1_000);
            let mut shown = String::new();
            for part in [&line.as_bytes()[..cut], &line.as_bytes()[cut..]] {
                stream.push(part);
                shown += &stream.take(1_000, false).text;
            }
            assert!(shown.starts_with("é ") && shown.ends_with("CREDENTIAL] é\n"), "{shown}");
            assert!(!shown.contains("aB3d") && !shown.contains("K2"), "{shown}");
        }
    }

    #[test]
    fn a_limit_that_cuts_a_credential_does_not_reveal_its_end() {
        let mut stream = OutputBuffer::new(35);
        stream.push(format!("ghp_{}\n", "aB3dE6gH9jK2".repeat(3)).as_bytes());
        let excerpt = stream.take(30, true);
        assert_eq!((&*excerpt.text, excerpt.dropped), ("[REDACTED-CREDENTIAL]\n", 6));
    }
}
