//! Rust's macros that take ordinary expressions. The grammar sees only tokens in a macro, so these
//! lose their names, which leaves a tuple or an array.

use std::sync::LazyLock;

use regex::Regex;

use crate::file_type::without;

/// A macro's name, and what must follow it. Those that log take other syntax too, but not after a
/// format string.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?:(?:debug_)?assert(?:_eq|_ne)?|e?print(?:ln)?|write(?:ln)?|format(?:_args)?|panic|unreachable|try|ensure)!\(",
        r"vec!\[",
        r#"(?:trace|debug|info|warn|error|bail|anyhow)!\(\s*""#,
    ];
    Regex::new(&forms.join("|")).expect("it is valid")
});

/// The text without the names of such macros. `None` if it has none.
pub fn opened(text: &str) -> Option<String> {
    let in_path = |c: char| c.is_alphanumeric() || "_:$#".contains(c);
    let names = NAME.find_iter(text).filter_map(|found| {
        let start = text[..found.start()].trim_end_matches(in_path).len();
        let path = &text[start..found.start()];
        let end = found.start() + found.as_str().find('!')? + 1;
        (path.is_empty() || path.ends_with("::")).then_some(start..end)
    });
    let names: Vec<_> = names.collect();
    (!names.is_empty()).then(|| without(text, names))
}
