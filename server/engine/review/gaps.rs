//! Finds the gaps that follow from a review's scope and from its files.

use anyhow::Result;

use super::coverage::CoveredFile;
use base::finding::Source;
use base::gap::{Gap, GapReason};
use repo::{Change, FileChange, Revision, SkipReason, Skipped};

/// The extensions of markup, styles and build files, in which nobody expects the checks' findings.
const NOT_PROGRAMS: [&str; 10] =
    ["", "css", "htm", "html", "less", "sass", "scss", "styl", "txt", "xml"];

/// The account of a changed file that only the checks have had so far, and the gap if it is a
/// program that they do not understand.
pub fn after_checks(change: &Change, file: &FileChange) -> (CoveredFile, Option<Gap>) {
    let path = &file.path;
    let is_on = |check: &&str| {
        change.new.workspace().disabled_checks.allows(&Source::Check((*check).to_owned()), path)
    };
    let is_understood = checks::understands(file);
    let checks = is_understood && ["syntax", "dangling-reference", "stale-call"].iter().any(is_on);
    let is_program = (repo::is_program(path) && !NOT_PROGRAMS.contains(&path.extension().as_str()))
        || file.new.as_ref().is_some_and(|text| text.as_str().starts_with("#!"));
    let detail = "The checks do not know this language, and looked only for credentials and \
                  conflict markers.";
    let gap = (is_program && !is_understood)
        .then(|| Gap::in_file(path.clone(), GapReason::NoChecks, detail));
    (CoveredFile { path: path.clone(), checks, analyzers: Vec::new(), model: false }, gap)
}

/// The gap for a skipped file, unless it had nothing that anyone would expect to be reviewed.
pub fn of_skipped(skipped: &Skipped) -> Option<Gap> {
    let (reason, detail) = match skipped.reason {
        SkipReason::ReviewFailed => (GapReason::ReviewFailed, "the model did not finish it"),
        SkipReason::BudgetEnded => (GapReason::BudgetEnded, "the budget ended"),
        SkipReason::Unmerged => (GapReason::Unmerged, "it has a conflict"),
        SkipReason::Unreadable => (GapReason::Unreadable, "it cannot be read"),
        SkipReason::TooLarge => (GapReason::TooLarge, "it is too large"),
        _ => return None,
    };
    let detail = format!("Not reviewed: {}.", skipped.detail.as_deref().unwrap_or(detail));
    Some(Gap::in_file(skipped.path.clone(), reason, &detail))
}

/// The work in the working tree that a review of the index, or of commits up to `head`, leaves out.
pub async fn uncommitted(change: &Change, head: Option<&str>) -> Result<Vec<Gap>> {
    let (is_staged, detail) = match change.new.base() {
        Revision::Index => (true, "Uncommitted work that is not staged was left out."),
        Revision::Tree(tip) if Some(tip.as_str()) == head => {
            (false, "Uncommitted work was left out; --branch or --branch=REF includes it.")
        }
        Revision::Tree(_) | Revision::WorkingTree => return Ok(Vec::new()),
    };
    let paths = change.new.workspace().repository.uncommitted(is_staged).await?;
    let paths = paths.into_iter().filter(|path| change.covers(path));
    Ok(paths.map(|path| Gap::in_file(path, GapReason::Uncommitted, detail)).collect())
}

/// The gap if the commits up to `tip` cannot all be searched for credentials.
pub async fn history(change: &Change, tip: Option<&str>) -> Result<Option<Gap>> {
    let repository = &change.new.workspace().repository;
    let Some(tip) = tip.filter(|tip| *tip != change.old()) else { return Ok(None) };
    if !repository.is_shallow().await? {
        return Ok(None);
    }
    let detail = "This shallow clone lacks some of the change's commits, so they were not searched \
                  for credentials; run `git fetch --unshallow`.";
    let commits = repository.commits_between(change.old(), tip).await?;
    Ok(commits.is_none().then(|| Gap::new(GapReason::History, detail)))
}
