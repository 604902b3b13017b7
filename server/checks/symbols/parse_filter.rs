//! Leaves the bodies of functions unparsed unless they hold a name under study. They are most of a
//! file, and nothing outside them can see what they define.

use std::ops::Range;

use anyhow::Result;
use regex::bytes::Regex;

use super::scanning::{any_of, whole_words};
use base::text::Text;
use syntax::{Dialect, LanguageFeature};

/// Functions that set up an object show the classes of its fields, and catch-alls are read too.
const ALWAYS_READ: &[&str] = &["__", "initialize", "setup", "setUp", "_missing"];
const SHORTEST_BODY: usize = 3;
const LONGEST_HEADING: usize = 30;

/// The names that make a function's body worth parsing. The default leaves nothing out.
#[derive(Clone, Default)]
pub struct ParseFilter(Option<Regex>);

impl ParseFilter {
    /// A filter that keeps the functions which mention any of these names.
    pub fn on(names: &[&str]) -> Result<Self> {
        Ok(Self(Some(any_of(names)?)))
    }

    /// The lines to leave out. Indentation finds them, so the caller must check that the rest
    /// parses.
    pub fn bodies_to_skip(&self, text: &Text, dialect: &Dialect) -> Vec<Range<usize>> {
        let (Some(names), Some(keyword)) = (&self.0, dialect.function_keyword) else {
            return Vec::new();
        };
        let mentions: Vec<_> = whole_words(names, text.as_str().as_bytes())
            .map(|range| text.line_of(range.start))
            .collect();
        let lines: Vec<_> = text.lines().collect();
        let mut bodies = Vec::new();
        let mut heading = 0;
        while let Some(line) = lines.get(heading) {
            let before = line.split_once(keyword).map(|(before, _)| before);
            let starts_function = before.is_some_and(|prefix| {
                prefix.is_empty()
                    || (prefix.ends_with([' ', '\t']) && !prefix.contains(['/', '#', '"', '*']))
            });
            let can_skip = |body: &Range<usize>| {
                let next = mentions.get(mentions.partition_point(|&mention| mention < heading));
                body.len() >= SHORTEST_BODY
                    && next.is_none_or(|&mention| mention >= body.end)
                    && !ALWAYS_READ.iter().any(|word| line.contains(word))
            };
            match starts_function.then(|| body(&lines, heading, dialect)).flatten().filter(can_skip)
            {
                Some(body) => {
                    heading = body.end;
                    bodies.push(body);
                }
                None => heading += 1,
            }
        }
        bodies
    }
}

fn body(lines: &[&str], heading: usize, dialect: &Dialect) -> Option<Range<usize>> {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let is_inside = |line: &&&str| line.trim().is_empty() || depth(line) > depth(lines[heading]);
    let candidates = lines.iter().enumerate().skip(heading).take(LONGEST_HEADING);
    let mut outer = candidates.filter(|(_, line)| !is_inside(line));
    let (opening, line) = outer.find(|(_, line)| {
        let is_closed = line.matches('(').count() <= line.matches(')').count();
        line.trim_end().ends_with(['{', ':', ';', '}'])
            || (dialect.has(LanguageFeature::BareCalls) && is_closed)
    })?;
    let length = lines[opening + 1..].iter().take_while(is_inside).count();
    (depth(line) == depth(lines[heading])).then_some(opening + 1..opening + 1 + length)
}
