//! What an application prints, made fit to show.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::secrets;
use crate::base::text::printable;

static COLOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[A-Za-z]").expect("the pattern is valid"));

/// About the last `bytes` of a program's output. It is redacted first, since half of a credential
/// would no longer be recognised.
pub fn end_of(stream: &str, bytes: usize) -> String {
    let text = printable(&secrets::redact(without_colours(stream).trim_end()));
    match text.ceil_char_boundary(text.len().saturating_sub(bytes)) {
        0 => text,
        cut => {
            let start = text[cut..].find('\n').map_or(cut, |at| cut + at + 1);
            format!("[{start} earlier bytes are left out]\n{}", &text[start..])
        }
    }
}

/// Some frameworks colour their output even where it goes to no terminal.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    COLOUR.replace_all(text, "")
}
