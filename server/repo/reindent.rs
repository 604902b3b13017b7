//! Rewrites a replacement's indentation as the file would have it. How the quote differs from
//! the lines it matched shows how the model counts.

use std::ops::Range;

use base::text::Text;

const USUAL_STEP: usize = 4;

/// Indents `replacement` to fit where `quote` matched these lines. When the quote starts its line,
/// the result includes that line's indentation.
pub fn fit(
    text: &Text,
    lines: Range<usize>,
    starts_line: bool,
    quote: &str,
    replacement: &str,
) -> String {
    let actual: Vec<_> = indents(lines.map(|line| text.line(line))).collect();
    let quoted: Vec<_> = indents(quote.lines()).collect();
    let own = actual.first().copied().unwrap_or_default();
    // A quote may begin at its first word, and then says nothing about that line's indentation.
    let first_is_bare = !starts_line || quoted.first() == Some(&"");
    let mut pairs: Vec<_> = quoted.iter().copied().zip(actual.iter().copied()).collect();
    pairs.truncate(if quoted.len() == actual.len() { usize::MAX } else { 1 });
    pairs.drain(..usize::from(first_is_bare).min(pairs.len()));

    if pairs.is_empty() && starts_line && counts_from_first_line(replacement, own) {
        pairs.push(("", own));
    }

    let proposed: Vec<_> = indents(replacement.lines()).collect();
    let style = Style::new(text, &actual, &pairs, &proposed);
    let fitted = replacement.split('\n').enumerate().map(|(index, line)| {
        let (written, code) = line.split_at(indent(line).len());
        if code.is_empty() || (index == 0 && !starts_line) {
            line.to_owned()
        } else if index == 0 && first_is_bare && written.is_empty() {
            format!("{own}{code}")
        } else {
            style.translate(written, &pairs) + code
        }
    });
    fitted.collect::<Vec<_>>().join("\n")
}

/// Whether the later lines are indented from the first one rather than from the margin. A line at
/// the margin can mean either: after a blank line it starts something new, and it may also end a
/// block that the replacement did not open.
fn counts_from_first_line(replacement: &str, own: &str) -> bool {
    const BLOCK_ENDS: &[&str] = &["}", ")", "]", "else", "elif", "except", "finally", "end"];
    let lines: Vec<_> = replacement.lines().map(str::trim_end).collect();
    let [first, second, ..] = lines[..] else { return false };
    let opens_too_shallow = first.ends_with([':', '{']) && indent(second).len() <= own.len();
    let at_margin = lines.windows(2).find(|pair| !pair[1].is_empty() && indent(pair[1]).is_empty());
    let goes_on = at_margin.is_some_and(|pair| {
        let ends_block = BLOCK_ENDS.iter().any(|end| pair[1].starts_with(end));
        !pair[0].is_empty() && (!ends_block || !indent(pair[0]).is_empty())
    });
    indent(first).is_empty() && (opens_too_shallow || goes_on)
}

/// How the file indents, and whether the model's indentation has to be converted.
struct Style {
    file_uses_tabs: bool,
    /// The model and the file disagree about tabs.
    converts: bool,
    /// Spaces that make one tab.
    step: usize,
}

impl Style {
    fn new(text: &Text, actual: &[&str], pairs: &[(&str, &str)], proposed: &[&str]) -> Self {
        let has_tabs = |indents: &[&str]| indents.iter().any(|indent| indent.contains('\t'));
        let everywhere: Vec<_> =
            indents(text.lines()).filter(|indent| indent.len() > 1 || *indent == "\t").collect();
        let mostly_tabs = |all: &[&str]| {
            all.iter().filter(|indent| indent.contains('\t')).count() * 2 > all.len()
        };
        let indented: Vec<_> = actual.iter().copied().filter(|indent| !indent.is_empty()).collect();
        let file_uses_tabs = mostly_tabs(&indented);
        // A Makefile has both, each with its own meaning, so only clear cases are converted: spaces
        // on lines that have tabs like the rest, and tabs in a quote of a file that has none.
        let converts = if file_uses_tabs {
            !has_tabs(proposed) && mostly_tabs(&everywhere)
        } else {
            pairs.iter().any(|(quoted, _)| quoted.contains('\t')) && !has_tabs(&everywhere)
        };
        let step = if file_uses_tabs {
            spaces_per_tab(pairs, proposed)
        } else {
            everywhere.iter().map(|indent| indent.len()).min().unwrap_or(USUAL_STEP)
        };
        Self { file_uses_tabs, converts, step }
    }

    fn translate(&self, written: &str, pairs: &[(&str, &str)]) -> String {
        if let Some((_, actual)) = pairs.iter().find(|(quoted, _)| *quoted == written) {
            return (*actual).to_owned();
        }
        let (quoted, actual) = pairs.first().copied().unwrap_or_default();
        if quoted == actual && !self.converts {
            return written.to_owned();
        }
        let width = (self.width(actual) + self.width(written)).saturating_sub(self.width(quoted));
        if self.file_uses_tabs {
            "\t".repeat(width / self.step) + &" ".repeat(width % self.step)
        } else {
            " ".repeat(width)
        }
    }

    fn width(&self, indent: &str) -> usize {
        indent.chars().map(|c| if c == '\t' { self.step } else { 1 }).sum()
    }
}

fn spaces_per_tab(pairs: &[(&str, &str)], proposed: &[&str]) -> usize {
    let spaced = pairs.iter().filter(|(quoted, _)| !quoted.contains('\t'));
    let depths: Vec<_> = spaced.map(|(quoted, actual)| (quoted.len(), actual.len())).collect();
    let between_lines = depths
        .windows(2)
        .find_map(|pair| pair[0].0.abs_diff(pair[1].0).checked_div(pair[0].1.abs_diff(pair[1].1)));
    let widths =
        || proposed.iter().map(|indent| indent.len()).chain(depths.iter().map(|depth| depth.0));
    // An odd space aligns a comment's stars; it is no level of indentation.
    let fits = |step: &usize| widths().all(|width| width % step <= 1);
    let by_depth = depths.first().and_then(|(spaces, tabs)| spaces.checked_div(*tabs));
    let guess = by_depth.filter(|step| *step == 8).into_iter().chain([USUAL_STEP, 2]).find(fits);
    between_lines.filter(|step| *step > 0).or(guess).unwrap_or(USUAL_STEP)
}

fn indents<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    lines.filter(|line| !line.trim().is_empty()).map(indent)
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
