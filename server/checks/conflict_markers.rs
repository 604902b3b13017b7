//! Merge conflicts left in a file.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::CheckResult;
use base::finding::Severity;
use base::text::Text;
use repo::FileChange;
use repo::diff::Hunk;
use syntax::Parsed;

/// `=======` alone underlines headings, so only the outer markers count.
const MARKERS: [&str; 2] = ["<<<<<<<", ">>>>>>>"];

static FENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*(?:(`{3,})[^`]*|(~{3,}).*)$").expect("it is valid"));
static ASCIIDOC_BLOCK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(-{4,}|\.{4,})\s*$").expect("it is valid"));
static HEREDOC: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"[^<]<<-? ?['"\\]?([A-Za-z_]\w*)"#).expect("it is valid"));

/// The conflict markers that the change adds to this file. Those that a hunk adds together with the
/// fence or string around them are an example.
pub fn check(file: &FileChange, text: &Text, parsed: Option<&Parsed>) -> Vec<CheckResult> {
    let is_any = |line: usize| MARKERS.iter().any(|it| is_marker(text.line(line).trim_start(), it));
    let marked: Vec<_> = file.hunks.iter().filter(|hunk| hunk.new.clone().any(is_any)).collect();
    if marked.is_empty() {
        return Vec::new();
    }
    let blocks = quoted_blocks(file, text);
    let errors = parsed.map(Parsed::errors).unwrap_or_default();
    // An editor or a formatter may indent a marker, but so does an example in a string or comment.
    let marked_line = |line: usize| {
        let (code, span) = (text.line(line), text.code_span(line));
        let breaks_code = || {
            let near = text.span(line.saturating_sub(1)..line + 2);
            errors
                .iter()
                .any(|error| error.range.start <= near.end && near.start <= error.range.end)
                && parsed.is_some_and(|parsed| parsed.prose_around(span.start).is_none())
        };
        if is_any(line) && breaks_code() { code.trim_start() } else { code }
    };
    let parsed = parsed.filter(|_| errors.is_empty());
    let quotation_around = |line: usize| {
        let block = blocks[..blocks.partition_point(|block| block.start < line)].last();
        let in_code = || Some(text.lines_of(&parsed?.prose_around(text.code_span(line).start)?));
        block.filter(|block| block.contains(&line)).cloned().or_else(in_code)
    };
    let mut results: Vec<CheckResult> = Vec::new();
    let mut open = false;
    let is_prose = matches!(file.path.extension().as_str(), "rst" | "rest" | "txt");
    for Hunk { old, new } in marked {
        let only_relabels = file
            .old
            .as_ref()
            .is_some_and(|was| count_markers(was, old) >= count_markers(text, new));
        let is_example = |line: usize| {
            quotation_around(line).is_some_and(|lines| only_relabels || is_added(new, &lines))
        };
        for line in new.clone() {
            let [opens, closes] = MARKERS.map(|marker| is_marker(marked_line(line), marker));
            // Git labels its markers, and a bare one can underline a heading.
            let is_underline = is_prose && MARKERS.contains(&text.line(line).trim_end());
            match results.last_mut() {
                _ if !(opens || closes) || is_underline || is_example(line) => continue,
                Some(conflict) if closes && open => conflict.range.end = text.code_span(line).end,
                _ => results.push(CheckResult {
                    range: text.code_span(line),
                    severity: Severity::Critical,
                    title: "Unresolved merge conflict".to_owned(),
                    message: "Keep the code that belongs here and remove the conflict markers."
                        .to_owned(),
                    fix: Vec::new(),
                }),
            }
            open = opens;
        }
    }
    results
}

/// Whether a hunk adds a quotation. Git may take one of its two ends for that of a neighbour.
fn is_added(hunk: &Range<usize>, quotation: &Range<usize>) -> bool {
    hunk.contains(&quotation.start) || hunk.contains(&(quotation.end - 1))
}

fn is_marker(line: &str, marker: &str) -> bool {
    line.strip_prefix(marker).is_some_and(|label| label.is_empty() || label.starts_with(' '))
}

fn count_markers(text: &Text, lines: &Range<usize>) -> usize {
    let is_any = |line: &usize| MARKERS.iter().any(|marker| is_marker(text.line(*line), marker));
    lines.clone().filter(is_any).count()
}

/// The lines of each fenced block in a document, or each here document in a shell script.
fn quoted_blocks(file: &FileChange, text: &Text) -> Vec<Range<usize>> {
    let is_script = text.line(0).starts_with("#!") && text.line(0).trim_end().ends_with("sh");
    let (opening, is_fence) = match file.path.extension().as_str() {
        _ if is_script => (&HEREDOC, false),
        "md" | "markdown" | "mdx" | "mdc" | "qmd" | "rmd" | "ipynb" | "txt" | "" => (&FENCE, true),
        "adoc" | "asciidoc" | "asc" => (&ASCIIDOC_BLOCK, false),
        "sh" | "bash" | "zsh" | "bats" => (&HEREDOC, false),
        _ => return Vec::new(),
    };
    let mut blocks = Vec::new();
    let mut lines = text.lines().enumerate();
    while let Some((start, line)) = lines.next() {
        let end = opening.captures(line).and_then(|found| found.iter().skip(1).flatten().next());
        let Some(end) = end.map(|end| end.as_str()) else { continue };
        let closes = |(_, line): &(usize, &str)| {
            let rest = line.trim().strip_prefix(end);
            rest.is_some_and(|rest| rest.chars().all(|c| is_fence && end.starts_with(c)))
        };
        blocks.extend(lines.find(closes).map(|(last, _)| start..last + 1));
    }
    blocks
}
