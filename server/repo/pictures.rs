//! The pictures that a notebook's Markdown embeds, whose bytes are of no use to a model.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use base::path::RepoPath;
use base::secrets::Redacted;
use base::text::Text;

/// What a picture reads as once its bytes are left out.
const PLACEHOLDER: &str = ";base64,…[not shown]";

static PICTURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(data:image/[\w.+-]+);base64,[A-Za-z0-9+/=]{100,}").expect("it is valid")
});

/// Some of a file's text, without the bytes of its pictures if the file is a notebook.
pub fn left_out<'a>(path: &RepoPath, text: &'a str) -> Cow<'a, str> {
    if path.is_notebook() {
        PICTURE.replace_all(text, format!("${{1}}{PLACEHOLDER}"))
    } else {
        text.into()
    }
}

/// A file's lines as a tool shows them: without credentials, and without a notebook's pictures.
pub fn redacted_without(path: &RepoPath, text: &Arc<Text>) -> Arc<Text> {
    let redacted = Redacted::of(text).text;
    match left_out(path, redacted.as_str()) {
        Cow::Owned(shown) => Arc::new(Text::new(shown)),
        Cow::Borrowed(_) => redacted,
    }
}

/// Whether turning `before` into `after` would put a placeholder where a picture belongs.
pub(crate) fn adds_placeholder(path: &RepoPath, before: &str, after: &str) -> bool {
    path.is_notebook() && after.matches(PLACEHOLDER).count() > before.matches(PLACEHOLDER).count()
}
