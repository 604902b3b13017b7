//! A case, wherever it came from.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use super::files::CaseFiles;
use base::path::RepoPath;

pub struct EvalCase {
    pub id: String,
    pub title: String,
    pub language: String,
    pub task: CaseTask,
}

pub enum CaseTask {
    Review(ReviewTask),
    Fix(FixTask),
}

pub struct ReviewTask {
    pub subject: CaseChange,
    /// Empty for a clean change.
    pub expected: Vec<KnownFault>,
}

/// The change to review.
pub enum CaseChange {
    Files { before: CaseFiles, after: CaseFiles },
    PullRequest(CasePullRequest),
}

pub struct CasePullRequest {
    pub owner: String,
    pub name: String,
    pub source_commit: String,
    pub target_commit: String,
    /// The folder in which to look for the repository.
    pub clones: PathBuf,
}

pub struct FixTask {
    pub before: CaseFiles,
    pub tests: CaseFiles,
    pub problem: String,
    /// A command that passes once the bug is fixed.
    pub fixed: Vec<String>,
    /// A command that passes before the fix, and must pass after it.
    pub kept: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct KnownFault {
    #[serde(flatten)]
    pub place: FaultLocation,
    pub why: String,
    /// Other right places for a finding about it.
    pub also: Vec<FaultLocation>,
    /// Its lines are those of the old text, where no finding points.
    pub in_old_code: bool,
}

/// Lines start at 1, and the last is included.
#[derive(Clone, Debug, Serialize)]
pub struct FaultLocation {
    pub path: RepoPath,
    pub line: usize,
    pub end_line: usize,
}

impl EvalCase {
    pub fn kind(&self) -> &'static str {
        match self.task {
            CaseTask::Review(_) => "review",
            CaseTask::Fix(_) => "fix",
        }
    }

    /// How many faults a review should find. `None` for a fix case.
    pub fn faults(&self) -> Option<usize> {
        match &self.task {
            CaseTask::Review(review) => Some(review.expected.len()),
            CaseTask::Fix(_) => None,
        }
    }

    pub fn to_json(&self) -> Value {
        json!({
            "case": self.id,
            "title": self.title,
            "language": self.language,
            "kind": self.kind(),
            "expected": self.faults(),
        })
    }
}

impl std::fmt::Display for FaultLocation {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.path, self.line)
    }
}
