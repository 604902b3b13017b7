//! The `#if` directives of C, C++ and C#, and whether a use under one is compiled at all.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::definition_change::{ChangeKind, DefinitionChange};
use super::file::{OutlinedFile, occurrences};
use syntax::{LanguageFeature, Modules};

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^[ \t]*#[ \t]*(if|el|endif)\w*([^/\r\n]*)").expect("it is valid")
});
/// A comparison of a library's version. A compiler's starts with `_`.
static VERSION_TEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b[A-Za-z]\w*(?:VERSION|_VER|MAJOR|MINOR)\w*\s*[<>=(]").expect("it is valid")
});

/// The parts of a file that only some builds have.
#[derive(Default)]
pub struct Conditionals {
    /// The branches of each `#if`.
    groups: Vec<Vec<Range<usize>>>,
    /// The code that is switched off, or is written for one version of a library.
    doubtful: Vec<Range<usize>>,
    /// The code that a build has only if it says that it has, or wants, something more.
    optional: Vec<Range<usize>>,
}

impl Conditionals {
    /// Reads a file's directives.
    pub fn of(file: &OutlinedFile) -> Self {
        let text = file.text.as_str();
        let mut all = Self::default();
        if file.dialect().modules == Modules::Go {
            let is_ignored = |line: &str| ["//go:build ignore", "// +build ignore"].contains(&line);
            all.doubtful.extend(text.lines().any(is_ignored).then_some(0..text.len()));
        }
        if !file.dialect().has(LanguageFeature::HiddenImports) {
            return all;
        }
        let mut open: Vec<Vec<(usize, &str)>> = Vec::new();
        for found in DIRECTIVE.captures_iter(text) {
            let (_, [word, condition]) = found.extract();
            let at = found.get(0).map_or(0, |whole| whole.start());
            let mut directives =
                if word == "if" { Vec::new() } else { open.pop().unwrap_or_default() };
            directives.push((at, condition.trim()));
            if word == "endif" {
                all.add(&directives);
            } else {
                open.push(directives);
            }
        }
        all
    }

    /// Adds one `#if`, given where each of its directives starts, and its condition.
    fn add(&mut self, directives: &[(usize, &str)]) {
        let tests_version = directives.iter().any(|(_, test)| VERSION_TEST.is_match(test));
        let mut branches = Vec::new();
        let mut is_settled = false;
        for ((start, condition), (end, _)) in directives.iter().zip(&directives[1..]) {
            if tests_version || is_settled || ["0", "false"].contains(condition) {
                self.doubtful.push(*start..*end);
            }
            if ["HAVE_", "USE_"].iter().any(|word| condition.contains(word)) {
                self.optional.push(*start..*end);
            }
            is_settled |= ["1", "true"].contains(condition);
            branches.push(*start..*end);
        }
        self.groups.push(branches);
    }

    /// Whether the use at an offset may be left out of every build that has the changed definition.
    /// A use of the new name in another branch may be meant as the alternative, and builds that
    /// lacked a definition in the use's own file had the name from elsewhere.
    pub fn may_leave_out(&self, file: &OutlinedFile, at: usize, change: &DefinitionChange) -> bool {
        let has_other_branch = |name: &str| {
            let holds_use = |branch: &Range<usize>| branch.contains(&at);
            let around = self.groups.iter().filter(|branches| branches.iter().any(holds_use));
            let mut others = around.flatten().filter(|branch| !holds_use(branch));
            others.any(|branch| occurrences(file.code(branch), name).next().is_some())
        };
        let is_include = matches!(change.kind, ChangeKind::ModuleGone(None));
        let was_for_other_builds = || {
            let (was, now) = (
                conditions_at(change.old_text.as_str(), change.was.range.start),
                conditions_at(file.text.as_str(), at),
            );
            was.last().is_some_and(|own| !now.contains(own))
        };
        let is_at_home = change.is_gone()
            && file.path == change.site.path
            && file.dialect().has(LanguageFeature::SystemHeaders);
        self.doubtful.iter().any(|range| range.contains(&at))
            || (is_at_home && was_for_other_builds())
            || (is_include && self.optional.iter().any(|range| range.contains(&at)))
            || matches!(&change.kind, ChangeKind::Renamed(name) if file.path != change.site.path && has_other_branch(name))
    }
}

/// The directives that open the branches around an offset, outermost first, without spaces.
fn conditions_at(text: &str, at: usize) -> Vec<String> {
    let mut open: Vec<String> = Vec::new();
    for found in DIRECTIVE.captures_iter(&text[..at]) {
        let directive: String = found[0].split_whitespace().collect();
        match &found[1] {
            "if" => open.push(directive),
            "el" => open.last_mut().into_iter().for_each(|branch| *branch += &directive),
            _ => drop(open.pop()),
        }
    }
    open
}
