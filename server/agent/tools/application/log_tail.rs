//! A file's lines from the last to the first, in memory that does not grow with it.

use std::io::{Read, Result, Seek, SeekFrom};

const BLOCK_BYTES: u64 = 64 << 10;
/// How much of one line is kept, from its start.
const LINE_BYTES: u64 = 64 << 10;

/// A reader that gives a file's lines from the last to the first.
pub struct ReverseLines<R> {
    file: R,
    /// The bytes from `start` on in which no line has begun yet.
    block: Vec<u8>,
    start: u64,
    /// Where the next line to be given ends; `None` after the file's first.
    end: Option<u64>,
}

/// One line of a log.
pub struct LogLine {
    /// The line without its ending. Both bytes of a CRLF end a line, so an empty one lies between
    /// them.
    pub bytes: Vec<u8>,
    /// Whether the line was too long to keep whole.
    pub is_cut: bool,
}

impl<R: Read + Seek> ReverseLines<R> {
    /// Starts at the end of the file. What is appended later is not seen.
    pub fn new(mut file: R) -> Result<Self> {
        let size = file.seek(SeekFrom::End(0))?;
        Ok(Self { file, block: Vec::new(), start: size, end: Some(size) })
    }

    /// Reads the next line towards the start, or gives `None` after the file's first.
    pub fn previous(&mut self) -> Result<Option<LogLine>> {
        let Some(end) = self.end else { return Ok(None) };
        let mut is_in_block = true;
        let offset = loop {
            match self.block.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')) {
                Some(at) => break at + 1,
                None if self.start == 0 => break 0,
                None => {
                    let size = self.start.min(BLOCK_BYTES);
                    self.start -= size;
                    self.block = self.read(self.start, size)?;
                    is_in_block = false;
                }
            }
        };
        let begin = self.start + offset as u64;
        let mut bytes = self.block.split_off(offset);
        if !is_in_block {
            bytes = self.read(begin, (end - begin).min(LINE_BYTES))?;
        }
        self.block.pop();
        self.end = begin.checked_sub(1);
        Ok(Some(LogLine { bytes, is_cut: end - begin > LINE_BYTES }))
    }

    /// Reads `size` bytes, or fewer if the log has been emptied meanwhile.
    fn read(&mut self, from: u64, size: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.file.seek(SeekFrom::Start(from))?;
        self.file.by_ref().take(size).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_come_back_whole_wherever_a_block_ends() {
        let block = usize::try_from(BLOCK_BYTES).unwrap();
        for length in [0, 1, block - 4, block - 3, block - 2, block - 1, block, 3 * block] {
            let long = "x".repeat(length);
            let file = std::io::Cursor::new(format!("\na\r{long}\nb\n"));
            let mut reader = ReverseLines::new(file).unwrap();
            let lines = std::iter::from_fn(|| reader.previous().unwrap());
            let lines: Vec<_> = lines.map(|line| (line.bytes.len(), line.is_cut)).collect();
            let long = (length.min(block), length > block);
            assert_eq!(lines, [(0, false), (1, false), long, (1, false), (0, false)], "{length}");
        }
    }
}
