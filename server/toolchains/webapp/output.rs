//! What an application prints, made fit to show.

use base::secrets;
use base::text::printable;

/// About the last `bytes` of a program's output. It is redacted first, since half of a credential
/// would no longer be recognised.
pub fn end_of(stream: &str, bytes: usize) -> String {
    // Some frameworks colour their output even where it goes to no terminal.
    let plain = anstream::adapter::strip_str(stream).to_string();
    let text = printable(&secrets::redact(plain.trim_end()));
    match text.ceil_char_boundary(text.len().saturating_sub(bytes)) {
        0 => text,
        cut => {
            let start = text[cut..].find('\n').map_or(cut, |at| cut + at + 1);
            format!("[{start} earlier bytes are left out]\n{}", &text[start..])
        }
    }
}
