//! Finds the code that a model quoted, and fits its replacement to the file.
//!
//! Models see redacted text with the same lines as the file. A quote is matched there and mapped
//! back, so an agent can replace a credential that it never saw.

use std::ops::Range;
use std::sync::Arc;

use crate::reindent;
use base::secrets::Redacted;
use base::text::Text;

/// Every place where the quote occurs, without the white space around it. Exact matches win;
/// failing those, spacing is ignored. A placeholder in the quote matches the credential it hides.
pub fn locate(text: &Arc<Text>, quote: &str) -> Vec<Range<usize>> {
    let view = Redacted::of(text);
    let splits_word = |at: usize| {
        let (before, after) = view.text.as_str().split_at(at);
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        before.ends_with(is_word) && after.starts_with(is_word)
    };
    let found = occurrences(&view.text, quote).into_iter();
    let whole = found.filter(|range| !splits_word(range.start) && !splits_word(range.end));
    whole.map(|range| view.to_original(&range)).collect()
}

/// Like [`locate`], for a quote that is taken from the file itself.
pub fn occurrences(text: &Text, quote: &str) -> Vec<Range<usize>> {
    let quote = match text.line_ending(0) {
        "\r" => with_ending(quote, "\r"),
        _ => without_crs(quote).0,
    };
    let lead = quote.len() - quote.trim_start().len();
    let core = quote.trim();
    if core.is_empty() {
        return Vec::new();
    }
    // A model cannot see line endings, so they must not choose among equal pieces of code.
    let (plain, dropped) = without_crs(text.as_str());
    let origin = |at: usize| at + dropped.partition_point(|&place| place < at);
    let exact: Vec<_> = starts(&plain, &quote)
        .map(|at| origin(at + lead)..origin(at + lead + core.len()))
        .collect();
    if !exact.is_empty() {
        return exact;
    }
    let mut squeezed = String::new();
    let mut origins = Vec::new();
    for (offset, character) in text.as_str().char_indices().filter(|(_, c)| !c.is_whitespace()) {
        squeezed.push(character);
        origins.extend(offset..offset + character.len_utf8());
    }
    let core: String = core.split_whitespace().collect();
    starts(&squeezed, &core).map(|at| origins[at]..origins[at + core.len() - 1] + 1).collect()
}

/// The text with no CR before an LF, and the place in it of each CR that was dropped.
fn without_crs(text: &str) -> (String, Vec<usize>) {
    if !text.contains('\r') {
        return (text.to_owned(), Vec::new());
    }
    let mut plain = String::with_capacity(text.len());
    let mut dropped = Vec::new();
    for line in text.split_inclusive('\n') {
        let Some(line) = line.strip_suffix('\n') else { return (plain + line, dropped) };
        let code = line.trim_end_matches('\r');
        plain += code;
        dropped.extend(std::iter::repeat_n(plain.len(), line.len() - code.len()));
        plain.push('\n');
    }
    (plain, dropped)
}

/// Where `needle` starts, overlapping places too: two of three equal lines are an ambiguous quote.
fn starts<'a>(haystack: &'a str, needle: &'a str) -> impl Iterator<Item = usize> + 'a {
    let step = needle.chars().next().map_or(1, char::len_utf8);
    let from = move |start: usize| Some(start + haystack.get(start..)?.find(needle)?);
    std::iter::successors(from(0), move |last| from(last + step))
}

/// The edit that puts `replacement` where `quote` was found, in the file's own indentation and
/// line endings.
pub fn substitute(
    text: &Text,
    found: &Range<usize>,
    quote: &str,
    replacement: &str,
) -> (Range<usize>, String) {
    let quote = with_ending(quote, "\n");
    let replacement = with_ending(replacement, "\n");
    let lines = text.lines_of(found);
    let whole = text.span(lines.clone());
    let ending = text.line_ending(lines.start);
    let starts_line = text.as_str()[whole.start..found.start].trim().is_empty();
    let ends_line = text.as_str()[found.end..whole.end].trim().is_empty();
    if replacement.trim().is_empty() && starts_line && ends_line {
        return (whole, String::new());
    }

    // The white space around the quote is not part of what was found.
    let lead = &quote[..quote.len() - quote.trim_start().len()];
    let tail = &quote[quote.trim_end().len()..];
    let blank_lines =
        if starts_line { lead.rfind('\n').map_or("", |at| &lead[..=at]) } else { lead };
    let mut range = found.clone();
    let mut body = replacement.as_str();
    let as_in_file = |space: &str| with_ending(space, ending);
    match body.strip_prefix(blank_lines) {
        Some(rest) => body = rest,
        None if !starts_line && text.as_str()[..range.start].ends_with(&as_in_file(lead)) => {
            range.start -= as_in_file(lead).len();
        }
        None => body = body.trim_start_matches('\n'),
    }
    let follows = |space: &str| text.as_str()[range.end..].starts_with(&as_in_file(space));
    // A model that forgets the final newline does not mean to join two lines.
    let kept = if ends_line { tail.rfind('\n').map_or(tail, |at| &tail[at..]) } else { "" };
    if let Some(rest) = body.strip_suffix(tail).filter(|_| !tail.is_empty()) {
        body = rest;
    } else {
        if follows(tail) {
            range.end += as_in_file(&tail[..tail.len() - kept.len()]).len();
        }
        if ends_line {
            body = body.trim_end_matches(' ').strip_suffix('\n').unwrap_or(body);
        }
    }

    let quote = &quote[blank_lines.len()..];
    let is_exact = text.as_str()[whole.start..].starts_with(&as_in_file(quote));
    // Indentation that is all that differs is what the model set out to fix.
    let mut body = if quote.split_whitespace().eq(body.split_whitespace()) && is_exact {
        body.to_owned()
    } else {
        reindent::fit(text, lines.clone(), starts_line, quote, body)
    };
    if starts_line {
        let indentation = &text.as_str()[whole.start..found.start];
        match body.strip_prefix(indentation) {
            Some(rest) => body = rest.to_owned(),
            None => range.start = whole.start,
        }
    }
    (range, with_ending(&body, ending))
}

fn with_ending(text: &str, ending: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', ending)
}

#[cfg(test)]
mod properties;

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(file: &str, quote: &str, replacement: &str, expected: &str) {
        let text = Arc::new(Text::new(file));
        let [found] = &locate(&text, quote)[..] else { panic!("not found exactly once") };
        let (range, new) = substitute(&text, found, quote, replacement);
        assert_eq!(text.edited([(range, new.as_str())]).as_str(), expected);
    }

    #[test]
    fn an_exact_quote_is_replaced_literally() {
        check("a = f(x)\n", "f(x)", "g(x)", "a = g(x)\n");
        check("a = b + c\n", " + c", "", "a = b\n");
        check("f(a, b)\n", "a, ", "", "f(b)\n");
        check(
            "def f():\n    a\n",
            "a",
            "a\n\n\ndef g():\n    b",
            "def f():\n    a\n\n\ndef g():\n    b\n",
        );
        check("if a:\n    b\n", "    b\n", "b\n", "if a:\nb\n");
        check("a\n\n\nb\n", "a\n\n\n", "a\n", "a\nb\n");
    }

    #[test]
    fn an_empty_replacement_takes_whole_lines_along() {
        check("a\n    b\nc\n", "b", "", "a\nc\n");
    }

    #[test]
    fn a_stray_or_missing_final_newline_changes_nothing() {
        check("a\nb\n", "a\n", "x", "x\nb\n");
        check("a\nb\n", "a", "x\n", "x\nb\n");
        check("a\nb", "b\n", "x\n", "a\nx");
    }

    #[test]
    fn line_endings_are_the_files() {
        check("a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n");
        check("a\r\nb\nc\n", "b\r\nc", "x\r\ny", "a\r\nx\ny\n");
    }

    #[test]
    fn spaces_become_the_files_tabs() {
        let file = "fn f() {\n\tif a {\n\t\tb();\n\t}\n}\n";
        let fixed = "fn f() {\n\tif a {\n\t\tif c {\n\t\t\tb();\n\t\t}\n\t}\n}\n";
        check(file, "        b();", "        if c {\n            b();\n        }", fixed);
        check(file, "b();", "if c {\n            b();\n        }", fixed);
        check(file, "\t\tb();", "        if c {\n            b();\n        }", fixed);
        check(file, "  if a {\n    b();", "  if a {\n    if c {\n      b();\n    }", fixed);
        check(file, "if a {\n    b();\n}", "if a {\n    if c {\n        b();\n    }\n}", fixed);
        check(
            file,
            "if a {\n        b();",
            "if a {\n        if c {\n            b();\n        }",
            fixed,
        );
    }

    #[test]
    fn a_shifted_quote_shifts_its_replacement() {
        let file = "class A:\n    def f():\n        a()\n        b()\n";
        let fixed = "class A:\n    def f():\n        if a():\n            b()\n";
        check(file, "a()\nb()", "if a():\n    b()", fixed);
        check(file, "    a()\n    b()", "    if a():\n        b()", fixed);
        check(file, "a()\n        b()", "        if a():\n            b()", fixed);
        check(file, "\t\ta()\n\t\tb()", "\t\tif a():\n\t\t\tb()", fixed);
    }

    #[test]
    fn tabs_and_spaces_that_are_meant_stay() {
        let branches = "ifdef D\n  F = -g\nendif";
        check("F = -O2\na:\n\tcc\n", "F = -O2", branches, &format!("{branches}\na:\n\tcc\n"));
        check("a:\n    cc a.c\n", "    cc a.c", "\tcc b.c", "a:\n\tcc b.c\n");
        check("a:\n\tc: 2\n", "\tc: 2", "  c: 2", "a:\n  c: 2\n");
        check("if a:\n    b\n    c\n\td\n", "\td", "    e", "if a:\n    b\n    c\n    e\n");
    }

    #[test]
    fn a_quote_without_its_indentation_keeps_its_replacement_in_the_block() {
        let file = "def f():\n    send(x)\n";
        check(file, "send(x)", "x = g(x)\nsend(x)", "def f():\n    x = g(x)\n    send(x)\n");
        let guarded = "def f():\n    if x:\n        send(x)\n";
        check(file, "send(x)", "if x:\n    send(x)", guarded);
        check(file, "send(x)", "if x:\n        send(x)", guarded);
        check("{\n  a();\n", "a();", "a();\n}", "{\n  a();\n}\n");
        check("{\n\ta();\n", "a();", "if b {\n    a();\n}", "{\n\tif b {\n\t\ta();\n\t}\n");
    }

    #[test]
    fn a_quote_is_not_found_inside_a_longer_name() {
        assert!(locate(&Arc::new(Text::new("return x.count_all")), "return x.count").is_empty());
    }

    #[test]
    fn a_placeholder_matches_the_credential_it_hides() {
        let quote = format!("password = '{}'", base::secrets::PLACEHOLDER);
        check(
            "password = 'hunter2hunter2'\nx\n",
            &quote,
            "password = ask()",
            "password = ask()\nx\n",
        );
    }

    #[test]
    fn overlapping_occurrences_all_count() {
        assert_eq!(occurrences(&Text::new("a\na\na\n"), "a\na"), [0..3, 2..5]);
    }
}
