//! What a reader would assume that a review examined, and it did not.

use serde::Serialize;

use crate::path::RepoPath;

/// One thing that a review did not examine.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Gap {
    /// What kind of thing was missed.
    pub reason: GapReason,
    /// The file that it concerns. `None` if it concerns no one file.
    pub path: Option<RepoPath>,
    /// A sentence that says what was missed, and how to have it examined if that is possible.
    pub detail: String,
}

/// The kinds of gap, gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GapReason {
    /// The model did not finish a changed file.
    ReviewFailed,
    /// The budget ended before the model had finished a changed file.
    BudgetEnded,
    /// The model made a finding, in this file or one reviewed with it, that could not be read.
    UnreadFinding,
    /// A changed file has an unresolved conflict.
    Unmerged,
    /// A changed file cannot be read.
    Unreadable,
    /// A changed file is over a size limit.
    TooLarge,
    /// A file may use a changed definition, and could not be checked.
    Callers,
    /// A changed file is not UTF-8, so some of its text was not read as written.
    Encoding,
    /// A changed line is too long to show to the model.
    LongLine,
    /// The checks do not understand the language of a changed source file.
    NoChecks,
    /// One of the project's analyzers did not run, or did not finish.
    Analyzer,
    /// A rule file did not reach the model whole.
    Rules,
    /// Earlier commits could not be searched for credentials.
    History,
    /// The working tree has changes that the scope leaves out.
    Uncommitted,
}

impl Gap {
    /// A gap in one file. Any credential in `detail` is redacted.
    pub fn in_file(path: RepoPath, reason: GapReason, detail: &str) -> Self {
        Self { path: Some(path), ..Self::new(reason, detail) }
    }

    /// A gap that concerns no one file. Any credential in `detail` is redacted.
    pub fn new(reason: GapReason, detail: &str) -> Self {
        Self { reason, path: None, detail: crate::secrets::redact(detail) }
    }
}
