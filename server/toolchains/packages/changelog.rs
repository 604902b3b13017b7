//! The parts of a changelog that concern an upgrade.

use std::sync::LazyLock;

use regex::Regex;

use super::Version;
use super::docs::TOPIC;

/// A version at the start of a heading, after at most a date and one word.
static RELEASE: LazyLock<Regex> = LazyLock::new(|| {
    let lead = r"(?:<[^>]*>|[#\s\[*_])*(?:\d{4}-\d\d-\d\d\W+)?(?:[A-Za-z@][\w/.-]*[ @:]+)?\[?";
    Regex::new(&format!(r"^{lead}[vV]?(\d+(?:\.\d+)+(?:-?[A-Za-z][\w.]*)?)")).expect("it is valid")
});

/// The entries after `from`, up to and with `to`. `None` if no heading names a version.
pub fn between<'a>(
    lines: &[&'a str],
    from: Option<&Version>,
    to: Option<&Version>,
) -> Option<Vec<&'a str>> {
    let mut releases = headings(lines)
        .into_iter()
        .filter_map(|(index, level)| {
            Some((index, level, Version::parse(&RELEASE.captures(lines[index])?[1])?))
        })
        .collect::<Vec<_>>();
    // Where releases have real headings, a line that merely starts with a number is none.
    if releases.iter().any(|(_, level, _)| *level != PLAIN) {
        releases.retain(|(_, level, _)| *level != PLAIN);
    }
    let ends = releases.iter().skip(1).map(|release| release.0).chain([lines.len()]);
    let wanted = releases.iter().zip(ends).filter(|((_, _, version), _)| {
        from.is_none_or(|from| version > from)
            && to.is_none_or(|to| version <= to || version.is_within(to))
    });
    let kept = wanted.flat_map(|((start, ..), end)| &lines[*start..end]).copied().collect();
    (!releases.is_empty()).then_some(kept)
}

/// The sections whose headings speak of changes or of upgrading.
pub(super) fn on_upgrading<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let mut all = headings(lines);
    all.retain(|(_, level)| *level != PLAIN);
    let mut kept = Vec::new();
    let mut reached = 0;
    for &(start, level) in all.iter().filter(|(index, _)| TOPIC.is_match(lines[*index])) {
        let next = all.iter().find(|(index, other)| *index > start && *other <= level);
        let end = next.map_or(lines.len(), |(index, _)| *index);
        kept.extend(&lines[start.max(reached).min(end)..end]);
        reached = reached.max(end);
    }
    kept
}

/// The level of a line that has no markup, and starts with a version.
const PLAIN: usize = usize::MAX;

/// The line index and the level of each heading.
fn headings(lines: &[&str]) -> Vec<(usize, usize)> {
    let mut found = Vec::new();
    let mut is_code = false;
    for (index, line) in lines.iter().enumerate() {
        is_code ^= line.trim_start().starts_with("```");
        let next = lines.get(index + 1).map_or("", |below| below.trim_end());
        let is_rule =
            |mark: char| next.len() >= 3 && next.chars().all(|character| character == mark);
        let bare = line.trim_start_matches("Version ").trim_start_matches(['v', '[', '*']);
        let level = match line.chars().take_while(|character| *character == '#').count() {
            _ if is_code || line.trim().is_empty() => continue,
            0 if is_rule('=') => 1,
            0 if ['-', '~', '^', '+', '*'].into_iter().any(is_rule) => 2,
            0 if bare.starts_with(|character: char| character.is_ascii_digit()) => PLAIN,
            0 => continue,
            hashes => hashes,
        };
        found.push((index, level));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_found_under_every_usual_kind_of_heading() {
        let [from, to] = ["1.0.0", "2"].map(Version::parse);
        for heading in [
            "## [N] - 2024-01-02",
            "# vN",
            "### <a name=\"a\"></a> [N](link) (2024-01-02)",
            "N / 2024-01-02\n=====",
            "Version N\n-------",
            "## 2024-01-02, Version N",
            "## @scope/name@N",
            "N (2024-01-02)",
        ] {
            let entry = |version| {
                format!(
                    "{}\n- In {version}.\n### Dropped Node 0.10\n",
                    heading.replace('N', version)
                )
            };
            let text = ["3.0.0", "2.1.0", "1.0.0"].map(entry).concat();
            let kept = between(&text.lines().collect::<Vec<_>>(), from.as_ref(), to.as_ref());
            assert_eq!(kept.unwrap().join("\n") + "\n", entry("2.1.0"), "{heading}");
        }
        assert_eq!(between(&["# Changes", "Many."], from.as_ref(), None), None);
    }

    #[test]
    fn of_a_readme_only_the_part_on_upgrading_is_kept() {
        let text = "# A\n## Migrating to 2\n```sh\n# run\n```\n### Breaking changes\nb\n## API\nc";
        let lines = text.lines().collect::<Vec<_>>();
        assert_eq!(on_upgrading(&lines), lines[1..7]);
    }
}
