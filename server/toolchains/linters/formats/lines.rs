//! Plain `file:line:column: message`, among whatever else a tool prints.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{AnalyzerDiagnostic, Point};
use base::finding::Severity;

/// A place that a space follows, or else any place. A name may hold colons and numbers too.
static ROWS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        r"^(.+?):(\d+)(?::(\d+))?(?:(?::\d+:|-)\d+)?(?::\s*$|:?\s+(.*))",
        r"^(.+?):(\d+):(?:(\d+):)?(.*)",
    ]
    .map(|pattern| Regex::new(pattern).expect("it is valid"))
});
/// The start of a time of day or of an address, or the margin of an excerpt.
static NO_FILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[\s\[(=T])\d{1,2}$|://|\s\|\s|^\s{2}").expect("it is valid")
});
/// A level, a code such as `F821`, the text, and a rule's name in brackets. Most may be missing.
static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    let level = r"(?:- )?(?:(?i:(?:fatal )?(error|warning|note|info|hint)):\s+)?";
    let pattern =
        format!(r"^{level}(?:([A-Z]{{1,4}}\d{{3,4}}):?\s+)?(.*?)(?:\s+\[([\w/.=-]+)\])?\s*$");
    Regex::new(&pattern).expect("it is valid")
});

/// Parses the lines that name a place, and passes over the rest.
#[expect(clippy::unnecessary_wraps, reason = "all parsers have one type")]
pub fn parse(output: &str) -> Result<Vec<AnalyzerDiagnostic>> {
    let plain = anstream::adapter::strip_str(output).to_string();
    Ok(plain.split(['\n', '\r']).filter_map(diagnostic).collect())
}

fn diagnostic(line: &str) -> Option<AnalyzerDiagnostic> {
    let mut rows = ROWS.iter().filter_map(|pattern| pattern.captures(line));
    // Without a space after the real place, the first pattern finds one in the message.
    let is_within_message = |file: &str| {
        ROWS[1].captures(file).is_some_and(|inner| inner[1].contains('.') && inner[4].contains(' '))
    };
    let row =
        rows.find(|row| !is_within_message(&row[1])).filter(|row| !NO_FILE.is_match(&row[1]))?;
    let number = |group| row.get(group).and_then(|digits| digits.as_str().parse().ok());
    let parts = MESSAGE.captures(row.get(4)?.as_str())?;
    let level = parts.get(1).map(|level| level.as_str().to_lowercase());
    let rule = parts.get(2).or(parts.get(4)).map(|rule| rule.as_str().to_owned());
    Some(AnalyzerDiagnostic {
        start: Point::at(number(2), number(3)),
        severity: match level.as_deref() {
            Some("note" | "info" | "hint") => Severity::Suggestion,
            _ => Severity::Warning,
        },
        ..AnalyzerDiagnostic::new(row[1].trim_start(), rule, parts[3].to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_told_from_its_message_and_from_other_output() {
        for (output, expected) in [
            ("a.py:3:7: F821 undefined name 'x'\r\n", "a.py|3:7|F821|undefined name 'x'"),
            ("a b.py:3: see b.py:4:5: there", "a b.py|3||see b.py:4:5: there"),
            ("x:1:y.py:3:7: odd", "x:1:y.py|3:7||odd"),
            (r"C:\app\a.c:3:7: warning: unused [-Wunused]", r"C:\app\a.c|3:7|-Wunused|unused"),
            ("\x1b[1ma.py\x1b[0m:\x1b[36m3\x1b[0m:7: \x1b[31merror:\x1b[0m bad", "a.py|3:7||bad"),
            ("a.py:3:7:3:9: error: Bad type  [arg-type]", "a.py|3:7|arg-type|Bad type"),
            ("a.md:3:7 MD009 Trailing spaces", "a.md|3:7|MD009|Trailing spaces"),
            ("a.py:3:TODO see b.py:4 first", "a.py|3||TODO see b.py:4 first"),
            ("Started at 12:30:45 today\n[09:15:00] Done\nhttp://localhost:80: ok\nFound 2", ""),
            ("  3 | x = a[1:2: 3]", ""),
        ] {
            let found = parse(output).unwrap().into_iter().map(|it| {
                let place = match it.start {
                    Some(Point::Column { line, column }) => format!("{line}:{column}"),
                    Some(Point::Line(line)) => line.to_string(),
                    other => format!("{other:?}"),
                };
                [it.file, place, it.rule, it.message].join("|")
            });
            assert_eq!(found.collect::<String>(), expected);
        }
    }
}
