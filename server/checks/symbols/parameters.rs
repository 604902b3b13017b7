//! What a JavaScript function does with its parameters, which decides whether a call may omit one.

use regex::Regex;

use super::file::{Symbol, occurrences};

/// Parameters that doc comments list as required although callers leave them out.
const OFTEN_OMITTED: &[&str] = &["callback", "cb", "done", "options", "opts"];

/// Whether a function cannot do without a parameter: its doc comment says so, or its body reaches
/// into the value. One that asks whether there is a value, or assigns another, can do without. The
/// comment does not count if the function's own file omits the argument.
pub fn is_needed(function: &Symbol, parameter: &str, is_omitted_at_home: bool) -> bool {
    if parameter.starts_with(['{', '[']) {
        return true;
    }
    let text = &function.file.text;
    let range = &function.definition().range;
    let above = text.as_str()[..text.span(text.lines_of(range)).start].trim_end();
    let comment = above
        .strip_suffix("*/")
        .and_then(|rest| rest.rsplit_once("/**"))
        .map_or("", |split| split.1);
    let name = regex::escape(parameter);
    let body = function.file.code(range);
    let test = format!(r"(?:if \(|!|typeof |&& |\|\| ){name}\b[^.(\[]|\b{name} ?(?:[?|&]|[!=]=)");
    let replacement = format!(r"[^.\w]{name}\s*=[^=>]|\barguments\.length");
    let tag = find(&format!(r"@param \{{.*\}} \[?{name}\b"), comment);
    let is_optional = tag.is_some_and(|tag| {
        ["=}", "} [", "undefined", "{?", "?}"].iter().any(|sign| tag.contains(sign))
    });
    let is_reached = find(&format!(r"[^.\w]{name}[.(\[]"), body).is_some();
    !is_optional
        && [test, replacement].iter().all(|pattern| find(pattern, body).is_none())
        && (is_reached
            || (tag.is_some() && !is_omitted_at_home && !OFTEN_OMITTED.contains(&parameter)))
}

/// Whether an argument that was meant for the parameter `meant` does its work in `taker` too: the
/// function only merges the two, falls back from one on the other, or asks what `taker` was given.
pub fn are_interchangeable(function: &Symbol, meant: &str, taker: &str) -> bool {
    let code = function.file.code(&function.definition().range);
    let (first, second) = (regex::escape(meant), regex::escape(taker));
    let fallback = [
        format!(r"typeof {second}\b[^.]|\b{second} instanceof |\bis[A-Z]\w*\({second}\)"),
        r"\barguments\.length".to_owned(),
        format!(r"\b{first}\s*(?:\|\||\?\?|\|\|=|\?\?=|=|:)\s*{second}\b[^.(\[]"),
        format!(r"\b{second}\s*(?:\|\||\?\?|:)\s*{first}\b[^.(\[]"),
        format!(r"\[[^\]]*\b{first}\b[^\]]*\]\s*=\s*\[[^\]]*\b{second}\b"),
    ];
    find(&fallback.join("|"), code).is_some()
        || (is_only_merged(code, meant) && is_only_merged(code, taker))
}

/// Whether each use of a parameter spreads it into an object, or hands it to a function that merges.
fn is_only_merged(code: &str, parameter: &str) -> bool {
    const MERGERS: &[&str] = &["assign", "extend", "merge", "defaults", "mixin"];
    let is_merged = |at: usize| {
        let (before, after) = (&code[..at], code[at + parameter.len()..].trim_start());
        let mut depth = 0;
        let opener = before.rfind(|character| {
            depth += i32::from(")]}".contains(character)) - i32::from("([{".contains(character));
            depth < 0
        });
        let Some((outside, inside)) = opener.map(|opener| before.split_at(opener)) else {
            return false;
        };
        let callee = outside.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        let merges = MERGERS.iter().any(|word| callee.to_lowercase().contains(word));
        !after.starts_with(['.', '(', '['])
            && ((inside.starts_with('(') && merges)
                || (inside.starts_with('{') && inside.ends_with("...")))
    };
    let is_use = |at: &usize| !code[..*at].ends_with('.') || code[..*at].ends_with("...");
    // The first declares it.
    let mut uses = occurrences(code, parameter).filter(is_use).skip(1).peekable();
    uses.peek().is_some() && uses.all(is_merged)
}

fn find<'a>(pattern: &str, within: &'a str) -> Option<&'a str> {
    Some(Regex::new(pattern).ok()?.find(within)?.as_str())
}
