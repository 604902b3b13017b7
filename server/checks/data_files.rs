//! A JSON, TOML or YAML file that stopped parsing.

use jsonc_parser::errors::ParseErrorKind;
use serde::de::IgnoredAny;

use crate::CheckResult;
use base::finding::Severity;
use base::path::RepoPath;
use base::secrets::redact;
use base::text::{Text, one_line};
use repo::FileChange;

/// Their readers allow comments and trailing commas.
const RELAXED_JSON: &[&str] = &[
    "tsconfig",
    "jsconfig",
    ".vscode/",
    "devcontainer",
    "eslintrc",
    "babelrc",
    "appsettings",
    "launchsettings",
    "deno.",
    "turbo.",
    "biome.",
    ".zed/",
    "rc.json",
    "nx.json",
    "project.json",
    "typedoc",
    "tslint",
    "cspell",
    "api-extractor",
    "wrangler",
    "renovate",
    "markdownlint",
];
/// A file with these is a template until some program has filled it in.
const TEMPLATE_MARKS: &[&str] = &["{{", "{%", "<%", ": @"];
/// What libyaml, which reads YAML 1.1, says of text that YAML 1.2 allows.
const NEWER_YAML: &[&str] = &[
    "control characters are not allowed",
    "did not find expected alphabetic or numeric character",
    "found a tab character where an indentation space is expected",
    "found incompatible YAML document",
    "found invalid Unicode character escape code",
    "found unexpected ':'",
    "found unknown directive name",
];

/// A line from 0, and what is wrong there.
type ParseError = (usize, String);
/// Parses a text, and returns its first error.
type Reader = fn(&Text) -> Option<ParseError>;

/// The error in a data file that the change made invalid.
pub fn check(file: &FileChange, text: &Text) -> Option<CheckResult> {
    let (format, readers) = format_of(&file.path)
        .filter(|_| !text.is_garbled() && !crate::may_be_broken_on_purpose(file))?;
    // The strictest reader that the old text satisfied is the one that the project is known to keep to.
    let reader = match &file.old {
        Some(old) => readers.iter().find(|read| read(old).is_none())?,
        None => readers.last()?,
    };
    let (line, cause) = reader(text).filter(|_| !text.as_str().trim().is_empty())?;
    let is_template = text
        .lines()
        .any(|line| TEMPLATE_MARKS.iter().any(|mark| line.replace("${{", "").contains(mark)));
    let range = text
        .code_near(line)
        .filter(|_| !is_template || (format == "JSON" && file.old.is_some()))?;
    let message =
        format!("After this change the file is not valid {format}: {}.", redact(&one_line(&cause)));
    Some(CheckResult {
        range,
        severity: Severity::Critical,
        title: "Syntax error".to_owned(),
        message,
        fix: Vec::new(),
    })
}

/// Whether some reader accepts a data file before an edit, and not after it.
pub fn is_broken_by(path: &RepoPath, before: &Text, after: &Text) -> bool {
    let readers = format_of(path).map(|(_, readers)| readers).unwrap_or_default();
    readers.iter().any(|read| read(before).is_none() && read(after).is_some())
}

/// Whether a file is in a data format that can be checked.
pub fn is_known(path: &RepoPath) -> bool {
    format_of(path).is_some()
}

fn format_of(path: &RepoPath) -> Option<(&'static str, &'static [Reader])> {
    let name = path.as_str().to_lowercase();
    Some(match path.extension().as_str() {
        "json" if RELAXED_JSON.iter().any(|sign| name.contains(sign)) => ("JSON", &[relaxed_json]),
        "json" if matches!(path.file_name(), "package.json" | "composer.json") => ("JSON", &[json]),
        "json" => ("JSON", &[json, relaxed_json, json_lines]),
        "jsonc" => ("JSON", &[relaxed_json]),
        "toml" => ("TOML", &[toml]),
        "yaml" | "yml" => ("YAML", &[yaml]),
        _ => return None,
    })
}

fn json(text: &Text) -> Option<ParseError> {
    let error = serde_json::from_str::<IgnoredAny>(text.as_str()).err()?;
    let described = error.to_string();
    let cause = described.rsplit_once(" at line ").map_or(described.as_str(), |(cause, _)| cause);
    Some((error.line().saturating_sub(1), cause.to_owned()))
}

fn relaxed_json(text: &Text) -> Option<ParseError> {
    let options = jsonc_parser::ParseOptions { allow_missing_commas: false, ..Default::default() };
    let error = jsonc_parser::parse_to_value(text.as_str(), &options).err()?;
    // This reader has limits that JSON has not, on nesting and on halves of a surrogate pair.
    let cause = error.kind().to_string().to_lowercase();
    if matches!(error.kind(), ParseErrorKind::NestingDepthExceeded) || cause.contains("surrogate") {
        return None;
    }
    Some((text.line_of(error.range().start), cause))
}

/// Logs and data sets keep one value on each line, under the same extension.
fn json_lines(text: &Text) -> Option<ParseError> {
    let is_record = |line: &str| {
        line.is_empty()
            || (line.starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(line).is_ok())
    };
    relaxed_json(text).filter(|_| !text.lines().all(is_record))
}

fn toml(text: &Text) -> Option<ParseError> {
    let error = toml::de::DeTable::parse(text.as_str()).err()?;
    Some((text.line_of(error.span().unwrap_or_default().start), error.message().to_owned()))
}

/// As libyaml reads it, which most tools follow where it is laxer than the standard.
fn yaml(text: &Text) -> Option<ParseError> {
    // The parser panics on a block of text that ends the file with no line break.
    let ended = format!("{}\n", text.as_str());
    let mut input = ended.as_bytes();
    let mut parser = libyaml_safer::Parser::new();
    parser.set_input_string(&mut input);
    let error =
        parser.find_map(Result::err).filter(|error| !NEWER_YAML.contains(&error.problem()))?;
    let line = error.problem_mark().and_then(|mark| usize::try_from(mark.line).ok());
    let (line, column) = (line.unwrap_or_default(), error.problem_mark().map(|mark| mark.column));
    let mut rest =
        text.line(line).chars().skip(column.and_then(|it| it.try_into().ok()).unwrap_or_default());
    // YAML 1.2 lets a value in brackets start with a colon, as Ruby's symbols do.
    let is_symbol = error.problem() == "did not find expected node content"
        && rest.next() == Some(':')
        && rest.next().is_some_and(char::is_alphabetic);
    (!is_symbol).then(|| (line, error.problem().to_owned()))
}
