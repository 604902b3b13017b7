//! The types that describe a case, wherever it came from.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use super::files::CaseFiles;
use base::path::RepoPath;

/// A task for the model, with a known answer.
pub struct EvalCase {
    /// The name of its folder, or `owner/name/number` for a pull request.
    pub id: String,
    /// A short description, or the pull request's address.
    pub title: String,
    /// The programming language of its code.
    pub language: String,
    /// What the model is to do.
    pub task: CaseTask,
}

/// What a case asks of the model.
pub enum CaseTask {
    /// Find the faults in a change.
    Review(ReviewTask),
    /// Find the faults in a change, and show each with a test.
    Proof(ReviewTask),
    /// Fix a bug.
    Fix(FixTask),
}

/// A change to review, and the faults that it is known to have.
pub struct ReviewTask {
    /// The change to review.
    pub change: CaseChange,
    /// The faults that a review should find. Empty for a clean change.
    pub expected: Vec<KnownFault>,
}

/// The change that a review case is about.
pub enum CaseChange {
    /// Two whole trees that come with the case.
    Files {
        /// The files before the change.
        before: CaseFiles,
        /// The files after the change, unchanged ones too.
        after: CaseFiles,
    },
    /// A pull request, read from a local clone.
    PullRequest(CasePullRequest),
}

/// A pull request on GitHub that serves as a review case.
pub struct CasePullRequest {
    /// The owner of the repository.
    pub owner: String,
    /// The name of the repository.
    pub name: String,
    /// A commit of the base branch. The change starts at its merge base with `target_commit`.
    pub source_commit: String,
    /// The pull request's last commit.
    pub target_commit: String,
    /// The folder in which to look for the repository.
    pub clones: PathBuf,
}

/// A bug to fix, and the commands that tell whether it is fixed.
pub struct FixTask {
    /// The code with the bug.
    pub before: CaseFiles,
    /// The test files, which are added only after the model has finished.
    pub tests: CaseFiles,
    /// The description of the bug that the model gets.
    pub problem: String,
    /// A command that passes once the bug is fixed.
    pub fixed: Vec<String>,
    /// A command that passes before the fix, and must pass after it.
    pub kept: Vec<String>,
}

/// A fault that a review of the case should find.
#[derive(Clone, Debug, Serialize)]
pub struct KnownFault {
    /// Where the fault is.
    #[serde(flatten)]
    pub place: FaultLocation,
    /// What is wrong there.
    pub why: String,
    /// Other right places for a finding about it.
    pub also: Vec<FaultLocation>,
    /// Whether its lines are those of the old text, where no finding points.
    pub in_old_code: bool,
}

/// A range of lines in a file.
#[derive(Clone, Debug, Serialize)]
pub struct FaultLocation {
    /// The file.
    pub path: RepoPath,
    /// The first line, counted from 1.
    pub line: usize,
    /// The last line, which is included.
    pub end_line: usize,
}

impl EvalCase {
    /// The name of the kind of task: `review`, `proof` or `fix`.
    pub fn kind(&self) -> &'static str {
        match self.task {
            CaseTask::Review(_) => "review",
            CaseTask::Proof(_) => "proof",
            CaseTask::Fix(_) => "fix",
        }
    }

    /// How many faults a review should find. `None` for a fix case.
    pub fn faults(&self) -> Option<usize> {
        match &self.task {
            CaseTask::Review(review) | CaseTask::Proof(review) => Some(review.expected.len()),
            CaseTask::Fix(_) => None,
        }
    }

    /// Describes the case for JSON output.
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
