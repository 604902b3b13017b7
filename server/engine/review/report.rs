//! The result of a review, finished or not.

use std::collections::BTreeMap;

use anyhow::anyhow;
use serde::Serialize;
use serde_json::{Value, json};

use base::budget::Usage;
use base::finding::{Finding, ReviewedVersion, Severity, Source};
use base::outcome::Outcome;
use base::path::RepoPath;
use base::text::count;
use repo::Skipped;
use repo::git::Head;

#[derive(Debug, Default)]
pub struct ReviewReport {
    /// What was to be reviewed, such as "the staged changes".
    pub subject: String,
    pub findings: Vec<Finding>,
    pub skipped: Vec<Skipped>,
    pub reviewed: usize,
    /// Those of `reviewed` whose results came from the cache.
    pub reused: usize,
    /// Findings that the verifier refuted.
    pub dropped: usize,
    /// The ids of those that a dismissal hid.
    pub dismissed: Vec<String>,
    pub extent: ReviewedScope,
    pub summaries: Vec<String>,
    /// Sentences for the reader, such as what to try next.
    pub notes: Vec<String>,
    pub model: Option<String>,
    pub usage: Usage,
    /// Why the review is unfinished.
    pub failure: Option<anyhow::Error>,
    pub fail_on: Option<Severity>,
    pub pull: Option<PullFacts>,
}

#[derive(Clone, Debug, Default)]
pub struct PullFacts {
    pub number: u64,
    pub head: String,
    /// For a follow-up, the head that was reviewed before.
    pub since: Option<String>,
    pub is_posted: bool,
}

/// What a review looked at, and with what.
#[derive(Debug, Default)]
pub struct ReviewedScope {
    /// Where it began. `None` for a review that never did.
    pub head: Option<Head>,
    /// The commit or tree that the change starts from.
    pub base: Option<String>,
    /// The paths that were asked for; empty for all.
    pub selection: Vec<RepoPath>,
    pub reach: ScopeKind,
    pub focus: Option<String>,
    /// The changed files, as the finder had them.
    pub files: BTreeMap<RepoPath, ReviewedVersion>,
    /// The sources of the analyzers that ran, such as `analyzer/ruff`.
    pub analyzers: Vec<Source>,
    /// A review on save runs none, and says nothing about those that did not run.
    pub is_automatic: bool,
    pub is_in_editor: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ScopeKind {
    /// The index or a commit.
    #[default]
    Stored,
    Uncommitted,
    WholeBranch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    NeedsChanges,
    LgtmWithNotes,
    Lgtm,
}

impl ReviewReport {
    pub fn failed(error: anyhow::Error) -> Self {
        Self { failure: Some(error), ..Self::default() }
    }

    /// A gate must not pass over source that nobody looked at.
    pub fn enforce(&mut self, fail_on: Severity) {
        self.fail_on = Some(fail_on);
        let unseen = self.skipped.iter().filter(|skipped| skipped.leaves_source_unreviewed());
        let unseen: Vec<_> = unseen.map(Skipped::to_string).collect();
        if self.failure.is_none() && !unseen.is_empty() {
            self.failure = Some(anyhow!(
                "--fail-on cannot pass source that was not reviewed: {}; mend that, or list the \
                 file under `review.exclude` in the base commit's settings",
                unseen.join(", ")
            ));
        }
    }

    /// Whether this review would have made an earlier one's finding again if it still held. One
    /// that it hid is kept, so that undoing the dismissal brings it back.
    pub fn supersedes(&self, earlier: &Finding) -> bool {
        let cause = earlier.backing.cause.as_ref().unwrap_or(&earlier.site.path);
        let ReviewedScope { selection, reach, analyzers, is_automatic, .. } = &self.extent;
        let was_sought = if earlier.is_from_model() {
            self.model.is_some() && self.extent.repeats(cause, &earlier.backing.occasion)
        } else {
            earlier.source.is_check()
                || (analyzers.contains(&earlier.source) && *reach != ScopeKind::Stored)
                || (*reach == ScopeKind::WholeBranch && !is_automatic)
        };
        self.failure.is_none()
            && was_sought
            && cause.is_selected_by(selection)
            && !self.dismissed.contains(&earlier.id)
    }

    pub fn outcome(&self) -> Outcome {
        match &self.failure {
            Some(error) => Outcome::of_error(error),
            None if self.fail_on.is_some_and(|level| self.worst() >= Some(level)) => {
                Outcome::FindingsGateFailed
            }
            None if self.is_empty() || self.has_nothing_new() => Outcome::NothingToReview,
            None => Outcome::Completed,
        }
    }

    pub fn verdict(&self) -> Option<Verdict> {
        (self.failure.is_none() && !self.is_empty()).then(|| match self.worst() {
            Some(Severity::Critical | Severity::Warning) => Verdict::NeedsChanges,
            Some(Severity::Suggestion) => Verdict::LgtmWithNotes,
            None => Verdict::Lgtm,
        })
    }

    fn worst(&self) -> Option<Severity> {
        self.findings.iter().map(|finding| finding.severity).max()
    }

    fn is_empty(&self) -> bool {
        let is_follow_up = self.pull.as_ref().is_some_and(|pull| pull.since.is_some());
        self.reviewed == 0 && self.findings.is_empty() && !is_follow_up
    }

    /// False for a pull request whose head is not checked out.
    pub fn is_on_checkout(&self) -> bool {
        let checked_out = self.extent.head.as_ref().and_then(|head| head.commit.as_ref());
        self.pull.as_ref().is_none_or(|pull| Some(&pull.head) == checked_out)
    }

    /// The pull request's head is the one that was reviewed before.
    pub fn has_nothing_new(&self) -> bool {
        self.pull.as_ref().is_some_and(|pull| pull.since.as_ref() == Some(&pull.head))
    }

    /// One line with the verdict and the counts.
    pub fn headline(&self) -> String {
        let tally = [Severity::Critical, Severity::Warning, Severity::Suggestion].map(|severity| {
            match (self.findings.iter().filter(|it| it.severity == severity).count(), severity) {
                (0, _) => None,
                (number, Severity::Critical) => Some(format!("{number} critical")),
                (number, _) => Some(count(number, severity.name())),
            }
        });
        let tally = tally.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let files = count(self.reviewed, "file");
        match self.verdict() {
            Some(_) if self.has_nothing_new() => {
                let open = if tally.is_empty() { tally } else { format!(" Still open: {tally}.") };
                format!("Nothing new to review in {}.{open}", self.subject)
            }
            Some(Verdict::NeedsChanges) => format!("Needs changes: {tally} ({files} reviewed)."),
            Some(Verdict::LgtmWithNotes) => {
                format!("LGTM with minor notes: {tally} ({files} reviewed).")
            }
            Some(Verdict::Lgtm) => format!("LGTM: no findings ({files} reviewed)."),
            None if self.failure.is_none() && !self.skipped.is_empty() => {
                format!("Nothing was reviewed: every file in {} was skipped.", self.subject)
            }
            None if self.failure.is_none() => format!("Nothing to review in {}.", self.subject),
            None if tally.is_empty() => "The review did not finish.".to_owned(),
            None => format!("The review did not finish. Found so far: {tally}."),
        }
    }

    /// What was found and is not shown.
    pub fn withheld(&self) -> Option<String> {
        let parts = [
            (self.dropped, "dropped by the verifier"),
            (self.dismissed.len(), "dismissed earlier"),
        ];
        let parts = parts.into_iter().filter(|(number, _)| *number > 0);
        let parts: Vec<_> =
            parts.map(|(number, fate)| format!("{} {fate}", count(number, "finding"))).collect();
        (!parts.is_empty()).then(|| format!("Not shown: {}.", parts.join(", ")))
    }

    pub fn text(&self) -> String {
        let parts = self.summaries.iter().chain(&self.notes).cloned();
        let parts = parts.chain(self.withheld()).chain([self.headline()]);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }

    pub fn to_json(&self) -> Value {
        let own = json!({
            "verdict": self.verdict(),
            "model": self.model,
            "head_sha": self.pull.as_ref().map(|pull| &pull.head),
            "pr_number": self.pull.as_ref().map(|pull| pull.number),
            "follow_up_to": self.pull.as_ref().and_then(|pull| pull.since.as_ref()),
            "posted": self.pull.as_ref().is_some_and(|pull| pull.is_posted),
            "findings": self.findings.iter().map(Finding::to_json).collect::<Vec<_>>(),
            "skipped": self.skipped,
            "dropped": self.dropped,
            "dismissed": self.dismissed.len(),
            "cached_files": self.reused,
        });
        self.outcome().document(self.failure.as_ref(), &self.text(), self.usage, own)
    }
}

impl ReviewedScope {
    fn repeats(&self, cause: &RepoPath, then: &ReviewedVersion) -> bool {
        let covers = match (self.reach, self.files.get(cause)) {
            (ScopeKind::WholeBranch, _) => true,
            (ScopeKind::Uncommitted, Some(now)) => now.old == then.old,
            (ScopeKind::Stored, Some(now)) => (&now.old, &now.new) == (&then.old, &then.new),
            (_, None) => false,
        };
        covers
            && (self.focus.is_none() || self.focus == then.focus)
            && (self.is_in_editor || !then.is_unsaved)
    }
}
