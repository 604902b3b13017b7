//! What looked at which files in a review, and what nothing looked at.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::analyzers::in_words;
use base::gap::{Gap, GapReason};
use base::path::RepoPath;

const PATHS_NAMED: usize = 3;

/// The account of what a review examined.
#[derive(Debug, Default, Serialize)]
pub struct Coverage {
    /// The commit or tree that the change starts from. `None` if the review never began, or was of
    /// several repositories.
    pub base: Option<String>,
    /// What a reader knows the base as, such as `HEAD` or `origin/main`.
    pub base_name: Option<String>,
    /// The changed files that were read.
    pub files: Vec<CoveredFile>,
    /// What a reader would assume was examined, and was not.
    pub gaps: Vec<Gap>,
    /// The names of the analyzers that have a gap.
    #[serde(skip)]
    pub(super) missed_analyzers: BTreeSet<String>,
}

/// One changed file, and what examined it.
#[derive(Debug, Serialize)]
pub struct CoveredFile {
    /// The file.
    pub path: RepoPath,
    /// Whether the checks understood its language. Any text is searched for credentials and
    /// conflict markers.
    pub checks: bool,
    /// The names of the analyzers that read it.
    pub analyzers: Vec<String>,
    /// Whether a model read its changes.
    pub model: bool,
}

impl Coverage {
    /// Whether a model read any of the change.
    pub fn has_model(&self) -> bool {
        self.files.iter().any(|file| file.model)
    }

    /// The analyzers that read a changed file, each with the number of those.
    pub fn analyzers(&self) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        for name in self.files.iter().flat_map(|file| &file.analyzers) {
            *counts.entry(name.as_str()).or_default() += 1;
        }
        counts
    }

    /// Adds the account of another repository's review.
    pub fn add(&mut self, other: Self) {
        let is_first = self.base_name.is_none();
        self.base = other.base.filter(|_| is_first);
        self.base_name = other.base_name.filter(|_| is_first).or(Some("their bases".to_owned()));
        self.files.extend(other.files);
        self.gaps.extend(other.gaps);
        self.missed_analyzers.extend(other.missed_analyzers);
    }

    /// The base, as in "origin/main (1a2b3c4)". `None` if the review never began.
    pub(super) fn base_in_words(&self) -> Option<String> {
        let name = self.base_name.as_ref()?;
        Some(match &self.base {
            Some(id) if id.starts_with(name.as_str()) => format!("{id:.7}"),
            Some(id) => format!("{name} ({id:.7})"),
            None => name.clone(),
        })
    }

    /// What read how many files, as in "gpt-5 read 3, the checks 2, ruff 1".
    pub(super) fn readers(&self, model: Option<&str>) -> String {
        let number = |read: fn(&&CoveredFile) -> bool| self.files.iter().filter(read).count();
        let model = model.map(|name| (name, number(|file| file.model)));
        let checks = ("the checks", number(|file| file.checks));
        let readers = model.into_iter().chain([checks]).chain(self.analyzers()).enumerate();
        let readers = readers.map(|(index, (name, files))| match index {
            0 => format!("{name} read {files}"),
            _ => format!("{name} {files}"),
        });
        readers.collect::<Vec<_>>().join(", ")
    }

    /// A sentence that names each kind of gap, if there is any.
    pub(super) fn gaps_in_brief(&self) -> Option<String> {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for gap in &self.gaps {
            kinds.entry(gap.reason).or_default().push(gap);
        }
        let kinds: Vec<_> =
            kinds.iter().map(|(reason, gaps)| self.in_brief(*reason, gaps)).collect();
        (!kinds.is_empty()).then(|| format!("Gaps: {}.", kinds.join("; ")))
    }

    /// The gaps' details. Files with the same one share a line.
    pub fn explanations(&self, is_wanted: impl Fn(&Gap) -> bool) -> Vec<String> {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for gap in self.gaps.iter().filter(|gap| is_wanted(gap)) {
            alike.entry((gap.reason, &gap.detail)).or_default().push(gap);
        }
        let lines = alike.iter().map(|((_, detail), gaps)| match paths(gaps, PATHS_NAMED) {
            None => (*detail).clone(),
            Some(paths) => format!("{paths}: {detail}"),
        });
        lines.collect()
    }

    /// A few words on gaps of one kind.
    fn in_brief(&self, reason: GapReason, gaps: &[&Gap]) -> String {
        let files = paths(gaps, 1);
        let files = files.as_deref().unwrap_or("some files");
        match reason {
            GapReason::ReviewFailed => format!("the model did not finish {files}"),
            GapReason::BudgetEnded => format!("the budget ended before {files}"),
            GapReason::UnreadFinding => format!("a finding that could not be read, in {files}"),
            GapReason::Unmerged => format!("a conflict in {files}"),
            GapReason::Unreadable => format!("could not read {files}"),
            GapReason::TooLarge => format!("too large: {files}"),
            GapReason::Callers => format!("unchecked callers in {files}"),
            GapReason::Encoding => format!("not UTF-8: {files}"),
            GapReason::LongLine => format!("an over-long line in {files}"),
            GapReason::NoChecks => format!("no checks for {files}"),
            GapReason::Analyzer => {
                format!("no result from {}", in_words(self.missed_analyzers.iter().cloned()))
            }
            GapReason::Rules => "not all rules reached the model".to_owned(),
            GapReason::History => "earlier commits were not searched".to_owned(),
            GapReason::Uncommitted => format!("uncommitted work was left out, in {files}"),
        }
    }
}

/// The first `most` of the gaps' files, and the number of the others. `None` if they have none.
fn paths(gaps: &[&Gap], most: usize) -> Option<String> {
    let mut paths: Vec<_> = gaps.iter().filter_map(|gap| gap.path.as_ref()).collect();
    paths.dedup();
    let named: Vec<_> = paths.iter().take(most).map(|path| path.as_str()).collect();
    match paths.len() - named.len() {
        _ if paths.is_empty() => None,
        0 => Some(named.join(", ")),
        more => Some(format!("{} and {more} more", named.join(", "))),
    }
}
