//! The SQL in a file: the statements of a script, or the strings in code.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::base::path::RepoPath;
use crate::base::text::Text;
use crate::services::database::statement_ranges;
use crate::services::syntax::{Language, Literal};

pub struct Query {
    pub literal: Literal,
    /// Whether code elsewhere may add a JOIN to it.
    pub may_gain_tables: bool,
}

struct Patterns {
    /// Worth parsing a file for.
    hint: Regex,
    /// "Select" with one capital starts a sentence.
    start: Regex,
    /// Of drivers, and of formatting functions.
    placeholder: Regex,
    loose_join: Regex,
    past_joins: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let new = |pattern: &str| Regex::new(pattern).expect("it is valid");
    Patterns {
        hint: new(r"(?i-u)\b(select|insert|update|delete)\s"),
        start: new(r"^[\s(]*(SELECT|INSERT|UPDATE|DELETE|WITH|select|insert|update|delete|with)\s"),
        placeholder: new(
            r"%\(\w+\)s|%[sdv]\b|[$#]?\{[^{}'\s]*\}|(?:^|[^:\w])(?<named>[:@$]\w+)|\?\d*",
        ),
        loose_join: new(r"(?i-u)^\s*(\w+\s+){0,2}join\s"),
        past_joins: new(r"(?i-u)\b(where|group\s+by|order\s+by)\b"),
    }
});

pub fn of(path: &RepoPath, text: &Arc<Text>) -> Vec<Query> {
    let (source, is_script) = (text.as_str(), is_script(path));
    if !PATTERNS.hint.is_match(source) {
        return Vec::new();
    }
    let literals = literals(path, text);
    let has_loose_join = literals.iter().any(|it| PATTERNS.loose_join.is_match(&it.text));
    let statements =
        literals.into_iter().filter(|it| is_script || PATTERNS.start.is_match(&it.text));
    let query = |mut literal: Literal| {
        let found = PATTERNS.placeholder.captures_iter(&literal.text);
        let holes: Vec<_> =
            found.map(|it| it.name("named").unwrap_or(it.get_match()).range()).collect();
        for hole in holes {
            literal.punch(hole);
        }
        let is_open = has_loose_join || literal.goes_on;
        Query { may_gain_tables: is_open && !PATTERNS.past_joins.is_match(&literal.text), literal }
    };
    statements.map(query).collect()
}

/// The statements of a script, or all strings in code.
pub fn literals(path: &RepoPath, text: &Arc<Text>) -> Vec<Literal> {
    if is_script(path) {
        let ranges = statement_ranges(text.as_str()).into_iter();
        return ranges.map(|range| Literal::plain(text.as_str(), range)).collect();
    }
    let parsed = Language::of(path).and_then(|language| language.parse(text));
    parsed.map(|it| it.literals()).unwrap_or_default()
}

pub fn is_script(path: &RepoPath) -> bool {
    path.extension() == "sql"
}
