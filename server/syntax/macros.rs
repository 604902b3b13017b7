//! Macros that a grammar reads better once their names are blank.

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

/// A macro between `class` and the name, as in `class SHOP_API Cart {`.
static EXPORT_MARK: LazyLock<Regex> = LazyLock::new(|| {
    let mark = r"[A-Z][A-Z0-9]*_[A-Z0-9_]*(?:\([^()]*\))?";
    let start = r"(?m)(?:^|>)[ \t]*(?:class|struct)";
    Regex::new(&format!(r"{start}\s+({mark})\s+([A-Za-z_]\w*)\s*(?:final\s*)?(?:\{{|:[^:])"))
        .expect("it is valid")
});

/// C++ without the macros in its classes' headings, which make a class read as a function. `None`
/// if it has none.
pub fn without_export_marks(text: &str) -> Option<String> {
    let headings = EXPORT_MARK.captures_iter(text).filter(|found| &found[2] != "final");
    let marks: Vec<_> = headings.filter_map(|found| Some(found.get(1)?.range())).collect();
    (!marks.is_empty()).then(|| without(text, marks))
}

/// Rust without the names of the macros that take ordinary expressions, which leaves a tuple or an
/// array where the grammar would see only tokens. `None` if it has none.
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
