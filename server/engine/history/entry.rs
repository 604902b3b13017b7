//! One entry of the history, as it is stored.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::review::ReviewReport;
use base::budget::Usage;
use base::finding::{Finding, Severity};
use base::outcome::describe;
use base::path::RepoPath;
use base::text::{clip, one_line};

/// The findings of each sort that an entry keeps.
const MOST_FINDINGS: usize = 200;
const SUBJECT_CHARACTERS: usize = 200;

/// What one review, fix, proof or question read, found and cost.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HistoryEntry {
    /// Its id, which is no finding's.
    pub id: String,
    /// When it began, in seconds since 1970.
    pub seconds: u64,
    /// What was done.
    pub kind: HistoryKind,
    /// What it was about, such as "the staged changes".
    pub subject: String,
    /// How it went, in a few words.
    pub result: String,
    /// Further sentences on how it went.
    pub notes: Vec<String>,
    /// Why it did not finish.
    pub error: Option<String>,
    /// The names of its models.
    pub models: BTreeSet<String>,
    /// What the model requests cost.
    pub usage: Usage,
    /// The changed files that a review gave to the model.
    pub files: Vec<FileReading>,
    /// The lines that a review's prompts held, a row for each file.
    pub shown: Vec<String>,
    /// The tool calls that the models made.
    pub calls: Vec<String>,
    /// The findings that were reported.
    pub findings: Vec<ListedFinding>,
    /// The findings that the verifier refuted.
    pub dropped: Vec<ListedFinding>,
}

/// The kinds of work that the history has.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HistoryKind {
    /// A review.
    #[default]
    Review,
    /// A fix, or another edit that an editor asked for.
    Fix,
    /// An attempt to prove one finding.
    Proof,
    /// A question about a finding, or an explanation.
    Question,
}

/// A changed file that is the model's to review.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileReading {
    /// The file's path.
    pub path: RepoPath,
    /// Whether its result comes from the cache, so that it is not sent.
    pub cached: bool,
    /// The names of the rules that apply to it.
    pub rules: Vec<String>,
}

/// A finding without its code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedFinding {
    /// The finding's id.
    pub id: String,
    /// How serious it is.
    pub severity: Severity,
    /// Its path and line.
    pub location: String,
    /// The problem in one line.
    pub title: String,
    /// Why it was dropped, if it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl HistoryKind {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Review => "review",
            Self::Fix => "fix",
            Self::Proof => "proof",
            Self::Question => "question",
        }
    }
}

impl HistoryEntry {
    /// An entry with only its words. Where there is a `failure`, that is the result.
    pub(crate) fn new(
        kind: HistoryKind,
        subject: &str,
        result: &str,
        failure: Option<&anyhow::Error>,
    ) -> Self {
        // Redacted before it is cut, or a part of a credential could be left.
        let short = |text: &str| {
            clip(&one_line(&base::secrets::redact(text)), SUBJECT_CHARACTERS).into_owned()
        };
        let result = if result.is_empty() && failure.is_some() { "Not finished." } else { result };
        let error = failure.map(describe);
        Self { kind, subject: short(subject), result: short(result), error, ..Self::default() }
    }

    /// The entry for a review.
    pub(crate) fn of_review(report: &ReviewReport) -> Self {
        let notes = [report.extent()].into_iter().flatten();
        let notes = notes.chain(report.skipped.iter().map(|file| format!("Not reviewed: {file}")));
        let notes = notes.chain(report.gap_details()).chain(report.withheld());
        let failure = report.failure.as_ref();
        Self {
            notes: notes.take(MOST_FINDINGS).collect(),
            models: report.model.iter().cloned().collect(),
            files: report.readings.clone(),
            findings: report.findings.iter().take(MOST_FINDINGS).map(ListedFinding::of).collect(),
            dropped: report.dropped_findings.iter().take(MOST_FINDINGS).cloned().collect(),
            ..Self::new(HistoryKind::Review, &report.subject, &report.conclusion(), failure)
        }
    }
}

impl ListedFinding {
    /// The row for a finding.
    pub fn of(finding: &Finding) -> Self {
        let Finding { id, severity, title, site, .. } = finding.clone();
        Self { id, severity, location: site.location(), title, reason: None }
    }

    /// The row for a finding that was dropped.
    pub(crate) fn dropped(finding: &Finding, reason: &str) -> Self {
        Self { reason: Some(reason.to_owned()), ..Self::of(finding) }
    }
}
