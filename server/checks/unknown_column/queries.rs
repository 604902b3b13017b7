//! The SQL in a file: the statements of a script, or the strings in code.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use base::path::RepoPath;
use base::text::Text;
use database::{Schema, UnknownColumn, statement_ranges, unknown_columns};
use syntax::{Literal, Parsed};

/// How many shorter beginnings of a query with holes are tried, if the whole does not parse.
const MOST_CUTS: usize = 12;

/// One statement of SQL in a file.
pub struct SqlQuery {
    /// Its text, in which placeholders have become holes.
    pub literal: Literal,
    /// Whether code elsewhere may add a JOIN to it.
    has_loose_join: bool,
    /// Whether it has only words, and so may be a sentence.
    is_plain: bool,
}

/// The regular expressions that recognise SQL and its parts.
struct QueryPatterns {
    /// A sign that a file is worth parsing.
    hint: Regex,
    /// The first word of a query. "Select" with one capital starts a sentence.
    start: Regex,
    /// A placeholder of a driver or of a formatting function.
    placeholder: Regex,
    loose_join: Regex,
    past_joins: Regex,
    clause: Regex,
    /// The start of a stored routine, after which a name may be one of its variables.
    routine: Regex,
}

static PATTERNS: LazyLock<QueryPatterns> = LazyLock::new(|| {
    let new = |pattern: &str| Regex::new(pattern).expect("it is valid");
    QueryPatterns {
        hint: new(r"(?i-u)\b(select|insert|update|delete)\s"),
        start: new(
            r"^(?:[\s(]|--.*)*(SELECT|INSERT|UPDATE|DELETE|WITH|select|insert|update|delete|with)\s",
        ),
        placeholder: new(
            r"%\(\w+\)s|%[sdv]\b|[$#]?\{[^{}'\s]*\}|(?:^|[^:\w])(?<named>[:@$]\w+)|\?\d*",
        ),
        loose_join: new(r"(?i-u)^\s*(\w+\s+){0,2}join\s"),
        past_joins: new(r"(?i-u)\b(where|group\s+by|order\s+by)\b"),
        clause: new(r"(?i-u)\s(where|and|or|group|order|limit|values)\b|\s0"),
        routine: new(
            r"(?im-u)\bcreate\s+([!-~]+\s+){0,3}(function|procedure|trigger|event)\s|^\s*(delimiter|do)\s",
        ),
    }
});

/// The queries in a file.
pub fn of(path: &RepoPath, text: &Arc<Text>) -> Vec<SqlQuery> {
    let source = text.as_str();
    let is_script = is_script(path);
    if !PATTERNS.hint.is_match(source) {
        return Vec::new();
    }
    let literals = literals(path, text);
    let has_loose_join = literals.iter().any(|literal| PATTERNS.loose_join.is_match(&literal.text));
    let statements = literals
        .into_iter()
        .take_while(|literal| !(is_script && PATTERNS.routine.is_match(&literal.text)))
        .filter(|literal| is_script || PATTERNS.start.is_match(&literal.text));
    let query = |mut literal: Literal| {
        let found = PATTERNS.placeholder.captures_iter(&literal.text);
        let holes: Vec<_> = found
            .map(|captures| captures.name("named").unwrap_or(captures.get_match()).range())
            .collect();
        for hole in holes {
            literal.make_hole(hole);
        }
        let is_plain = !is_script
            && literal.text.chars().all(|character| character.is_lowercase() || character == ' ');
        SqlQuery { literal, has_loose_join, is_plain }
    };
    statements.map(query).collect()
}

impl SqlQuery {
    /// The columns that the schema certainly lacks, each with its place in the file.
    pub fn unknown_columns<'a>(
        &self,
        schema: &'a Schema,
    ) -> Vec<(UnknownColumn<'a>, Range<usize>)> {
        let whole = self.literal.text.as_str();
        // What is put into a hole may be any syntax, but the clauses before it can still be read.
        let cuts: Vec<_> = PATTERNS.clause.find_iter(whole).map(|clause| clause.start()).collect();
        let cuts =
            cuts.into_iter().rev().take(if self.literal.has_holes() { MOST_CUTS } else { 0 });
        let mut readings = [whole.len()].into_iter().chain(cuts);
        let Some((end, columns)) =
            readings.find_map(|end| Some((end, unknown_columns(schema, &whole[..end])?)))
        else {
            return Vec::new();
        };
        let read = &whole[..whole.ceil_char_boundary(end + " group by ".len())];
        let may_gain_tables =
            (self.has_loose_join || end < whole.len()) && !PATTERNS.past_joins.is_match(read);
        let is_certain = |column: &UnknownColumn<'_>| {
            let is_elsewhere = || schema.tables.iter().any(|table| table.has_column(&column.name));
            (!self.is_plain || column.meant().is_some())
                && (!may_gain_tables || column.is_qualified || !is_elsewhere())
        };
        let certain = columns.into_iter().filter(is_certain);
        certain
            .filter_map(|column| self.literal.origin(&column.range).map(|range| (column, range)))
            .collect()
    }
}

/// The statements of a script, or all strings in code.
pub fn literals(path: &RepoPath, text: &Arc<Text>) -> Vec<Literal> {
    if is_script(path) {
        let ranges = statement_ranges(text.as_str()).into_iter();
        return ranges.map(|range| Literal::plain(text.as_str(), range)).collect();
    }
    Parsed::of(path, text).map(|parsed| parsed.literals()).unwrap_or_default()
}

/// Whether a file is all SQL.
pub fn is_script(path: &RepoPath) -> bool {
    path.extension() == "sql"
}
