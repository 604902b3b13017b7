//! The finder's tool results, cut down to what bears on one finding.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::cache_dependencies::has_code;
use super::names::{FindingNames, words};
use super::shown_lines::ShownLines;
use agent::dispatch::RecordedCall;
use base::path::RepoPath;
use base::text::pattern;
use llm::estimate_tokens;

/// The results that have none of the finding's names get this many tokens together.
const UNRELATED_TOKENS: u64 = 400;
/// Of a longer result, only the parts around the finding's names are kept.
const WHOLE_RESULT_TOKENS: u64 = 700;
const MOST_TOKENS_OF_ONE: u64 = 1_500;
const ROWS_AROUND: usize = 3;
const BLOCK_ROWS: usize = 70;
/// Of the matches in tests, only so many are kept of one result.
const MATCHES_IN_TESTS: usize = 2;

static MATCH: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *(\S+?):([0-9]+): "));
static DEFINITION_HEADING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\S+ at (\S+):[0-9]+-[0-9]+$"));

/// The results for a prompt, in at most `tokens`, those with most of the names first. Leaves in
/// `results` those of which it holds something.
pub fn for_prompt(
    results: &mut Vec<(RecordedCall, String)>,
    names: &FindingNames,
    shown: &mut ShownLines,
    mut tokens: u64,
) -> String {
    // What was asked for by one of the names bears on the finding even if nothing was found.
    let bearing = |(call, result): &(RecordedCall, String)| {
        names.count_in(&call.arguments.to_string()) + names.count_in(result)
    };
    results.sort_by_cached_key(|result| Reverse(bearing(result)));
    let mut prompt = String::new();
    let mut unrelated_left = UNRELATED_TOKENS;
    let mut seen = HashSet::new();
    results.retain(|entry| {
        let (call, result) = entry;
        let is_related = bearing(entry) > 0;
        let arguments = call.arguments.to_string().replace('<', "\\u003c");
        let opening = format!("<looked_up {} {arguments}>\n", call.name);
        if !seen.insert(opening.clone()) || !(is_related || has_code(result)) {
            return false;
        }
        let rows: Vec<_> = result.lines().collect();
        let places = places(call, &rows);
        let mut kept = without_most_tests(&rows);
        for (is_kept, place) in kept.iter_mut().zip(&places) {
            *is_kept &= place.as_ref().is_none_or(|(path, line)| !shown.has(path, *line));
        }
        let room = tokens.min(if is_related { MOST_TOKENS_OF_ONE } else { unrelated_left });
        let room = room.saturating_sub(estimate_tokens(&opening));
        if estimate_tokens(&joined(&rows, &kept)) > WHOLE_RESULT_TOKENS.min(room) {
            kept = near_names(&rows, &kept, names, room);
        }
        let body = joined(&rows, &kept);
        if !kept.contains(&true) || (has_code(result) && !has_code(&body)) {
            return false;
        }
        let block = format!("{opening}{body}</looked_up>\n");
        let size = estimate_tokens(&block);
        tokens = tokens.saturating_sub(size);
        unrelated_left = unrelated_left.saturating_sub(if is_related { 0 } else { size });
        prompt += &block;
        let in_view = places.into_iter().zip(kept).filter(|(_, is_kept)| *is_kept);
        for (path, line) in in_view.filter_map(|(place, _)| place) {
            shown.add(&path, [line]);
        }
        true
    });
    prompt
}

/// For each row, the file and the line, from 0, that it shows, if the result tells.
fn places(call: &RecordedCall, rows: &[&str]) -> Vec<Option<(RepoPath, usize)>> {
    if call.name == "search_text" && rows.contains(&"--") {
        return rows.split_inclusive(|row| *row == "--").flat_map(places_around_matches).collect();
    }
    let read = call.arguments["path"].as_str().filter(|_| call.name == "read_file");
    let mut file = read.and_then(|path| RepoPath::new(path).ok());
    let place = |row: &&str| {
        if let Some(heading) = DEFINITION_HEADING.captures(row) {
            file = RepoPath::new(&heading[1]).ok();
        }
        let line = row.split(' ').next()?.parse::<usize>().ok()?.checked_sub(1)?;
        Some((file.clone()?, line))
    };
    rows.iter().map(place).collect()
}

/// The places of one run of a search's rows, in which only the matches name the file.
fn places_around_matches(rows: &[&str]) -> Vec<Option<(RepoPath, usize)>> {
    let path = rows.iter().find_map(|row| RepoPath::new(&MATCH.captures(row)?[1]).ok());
    let place = |row: &&str| {
        let number = MATCH.captures(row).and_then(|found| found.get(2));
        let number = number.map(|number| number.as_str()).or_else(|| row.split(' ').next())?;
        Some((path.clone()?, number.parse::<usize>().ok()?.checked_sub(1)?))
    };
    rows.iter().map(place).collect()
}

/// Which rows remain once all but the first few matches in tests are left out, with their context.
fn without_most_tests(rows: &[&str]) -> Vec<bool> {
    let is_in_test = |row: &&str| {
        let path = MATCH.captures(row).and_then(|found| RepoPath::new(&found[1]).ok());
        path.is_some_and(|path| checks::is_test(&path))
    };
    let has_context = rows.contains(&"--");
    let mut in_tests = 0;
    let groups = rows.chunk_by(|_, next| has_context && *next != "--");
    let kept = groups.flat_map(|group| {
        let is_test = group.iter().any(is_in_test);
        in_tests += usize::from(is_test);
        vec![!is_test || in_tests <= MATCHES_IN_TESTS; group.len()]
    });
    kept.collect()
}

/// Those of the `wanted` rows that are around one of the names, in at most `tokens`. A name that is
/// on few rows tells most, and goes first.
fn near_names(rows: &[&str], wanted: &[bool], names: &FindingNames, mut tokens: u64) -> Vec<bool> {
    let holders = names.0.iter().map(|name| {
        let holds = |row: &usize| wanted[*row] && words(rows[*row]).any(|word| word == name);
        (0..rows.len()).filter(holds).collect::<Vec<_>>()
    });
    let mut holders: Vec<_> = holders.collect();
    holders.sort_by_key(Vec::len);
    let depths: Vec<_> = rows.iter().map(|row| indentation(row)).collect();
    // Of two functions of one name, the one that is meant holds more of the other names.
    for some in &mut holders {
        some.sort_by_cached_key(|&row| {
            Reverse(names.count_in(&rows[around(rows, &depths, row)].join("\n")))
        });
    }
    let mut kept = vec![false; rows.len()];
    for row in holders.concat() {
        let mut more: Vec<_> = around(rows, &depths, row).chain(headings(&depths, row)).collect();
        more.retain(|&row| wanted[row] && !kept[row]);
        let size = more.iter().map(|&row| estimate_tokens(rows[row]) + 2).sum();
        if let Some(left) = tokens.checked_sub(size) {
            tokens = left;
            for row in more {
                kept[row] = true;
            }
        }
    }
    kept
}

/// The rows near one, with the block that it opens unless that is long.
fn around(rows: &[&str], depths: &[Option<usize>], row: usize) -> Range<usize> {
    let is_inside = |other: &usize| {
        depths[*other].is_none_or(|depth| Some(depth) > depths[row])
            || code(rows[*other]).trim_start().starts_with(')')
    };
    let block = (row + 1..rows.len()).take(BLOCK_ROWS).take_while(is_inside).count();
    let after = if block < BLOCK_ROWS { block.max(ROWS_AROUND) } else { ROWS_AROUND };
    row.saturating_sub(ROWS_AROUND)..(row + 1 + after).min(rows.len())
}

/// The rows that open the blocks which a row is in.
fn headings(depths: &[Option<usize>], row: usize) -> impl Iterator<Item = usize> {
    let mut depth = depths[row];
    (0..row).rev().filter(move |&above| {
        let is_outer = depths[above].is_some() && depths[above] < depth;
        if is_outer {
            depth = depths[above];
        }
        is_outer
    })
}

/// A row without its line number.
fn code(row: &str) -> &str {
    row.trim_start_matches(|letter: char| letter.is_ascii_digit())
}

/// `None` for a blank line.
fn indentation(row: &str) -> Option<usize> {
    let code = code(row);
    Some(code.len() - code.trim_start().len()).filter(|_| !code.trim().is_empty())
}

/// The rows that are kept, with `…` for each run of the others.
fn joined(rows: &[&str], kept: &[bool]) -> String {
    let mut text = String::new();
    for (index, row) in rows.iter().enumerate() {
        if kept[index] {
            text += &format!("{}\n", row.trim_end());
        } else if index == 0 || kept[index - 1] {
            text += "…\n";
        }
    }
    text
}
