//! The result of a review, finished or not.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::anyhow;
use serde::Serialize;
use serde_json::{Value, json};

use super::analyzers::in_words;
use super::{Comparison, Coverage, FailOn, ReviewPreview, gaps, intent};
use crate::history::{FileReading, ListedFinding};
use base::budget::Usage;
use base::finding::{Finding, ProofStatus, ReviewedVersion, Severity, Source};
use base::gap::{Gap, GapReason};
use base::outcome::Outcome;
use base::path::RepoPath;
use base::text::count;
use repo::Skipped;
use repo::git::Head;

/// What a review found, and what it looked at.
#[derive(Debug, Default)]
pub struct ReviewReport {
    /// What was to be reviewed, such as "the staged changes".
    pub subject: String,
    /// The findings to show.
    pub findings: Vec<Finding>,
    /// The changed files that were not reviewed, with the reasons.
    pub skipped: Vec<Skipped>,
    /// How many files were reviewed.
    pub reviewed: usize,
    /// How many of `reviewed` had their results in the cache.
    pub reused: usize,
    /// How many findings the verifier refuted.
    pub dropped: usize,
    /// The findings that the verifier refuted, with its reasons.
    pub dropped_findings: Vec<ListedFinding>,
    /// The ids of the findings that are milder than `review.min_severity`.
    pub hidden: Vec<String>,
    /// The files that the model reviewed, with their rules.
    pub readings: Vec<FileReading>,
    /// How the findings differ from those of the last review on this branch, if there was one.
    pub since_last: Option<Comparison>,
    /// What the review would do, if it was only a dry run.
    pub preview: Option<ReviewPreview>,
    /// The ids of the findings that a dismissal hid.
    pub dismissed: Vec<String>,
    /// The ids of the analyzers' findings that became part of a model's.
    pub merged: HashSet<String>,
    /// What examined each file, and what was missed.
    pub coverage: Coverage,
    /// What the review was asked to cover.
    pub scope: ReviewedScope,
    /// The finders' summaries of the change.
    pub summaries: Vec<String>,
    /// Sentences for the reader, such as what to try next.
    pub notes: Vec<String>,
    /// The name of the finder's model. `None` if the review had none.
    pub model: Option<String>,
    /// What the model requests cost.
    pub usage: Usage,
    /// Why the review is unfinished.
    pub failure: Option<anyhow::Error>,
    /// What kept a proof from being run, if anything did.
    pub proof_obstacle: Option<String>,
    /// The findings that fail the gate, if the review is one.
    pub fail_on: Option<FailOn>,
    /// The pull request, if one was reviewed.
    pub pull: Option<PullFacts>,
}

/// What a report says of the pull request that it is about.
#[derive(Clone, Debug, Default)]
pub struct PullFacts {
    /// The pull request's number.
    pub number: u64,
    /// The commit that was reviewed.
    pub head: String,
    /// For a follow-up, the head that was reviewed before.
    pub since: Option<String>,
    /// Whether the review was posted on the forge.
    pub is_posted: bool,
}

/// What a review set out to cover, which decides the earlier findings that it supersedes.
#[derive(Debug, Default)]
pub struct ReviewedScope {
    /// HEAD when the review began. `None` for one that never did.
    pub head: Option<Head>,
    /// The paths that were asked for; empty for all.
    pub selection: Vec<RepoPath>,
    /// The kind of change that was reviewed.
    pub kind: ScopeKind,
    /// What the models were told to look at most closely.
    pub focus: Option<String>,
    /// The digest of the intent that the change was compared with, if any.
    pub intent: Option<String>,
    /// The changed files, as the finder had them.
    pub files: BTreeMap<RepoPath, ReviewedVersion>,
    /// The sources of the analyzers that ran, such as `analyzer/ruff`.
    pub analyzers: Vec<Source>,
    /// Whether a save started it. Such a review runs no analyzer, and says nothing about those that
    /// did not run.
    pub is_automatic: bool,
    /// Whether it was told to run no analyzer.
    pub skips_analyzers: bool,
    /// Whether an editor ran it, so that it could see unsaved text.
    pub is_in_editor: bool,
}

/// The kinds of change, which decide what earlier findings a review supersedes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ScopeKind {
    /// The index or a commit.
    #[default]
    Stored,
    /// The working tree, against HEAD.
    Uncommitted,
    /// The working tree, against the start of the branch.
    WholeBranch,
}

/// What a finished review concludes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// There is a warning or a critical finding.
    NeedsChanges,
    /// There are only suggestions.
    LgtmWithNotes,
    /// There are no findings.
    Lgtm,
}

impl ReviewReport {
    /// The report of a review that failed before it began.
    pub fn failed(error: anyhow::Error) -> Self {
        Self { failure: Some(error), ..Self::default() }
    }

    /// Makes the review a gate. It fails if source was skipped, callers were not checked or the proofs
    /// that it goes by were not run, since a gate must not pass what nobody looked at.
    pub fn enforce(&mut self, fail_on: FailOn) {
        self.fail_on = Some(fail_on);
        if let Some(cause) = self.proof_obstacle.as_ref().filter(|_| fail_on == FailOn::Proven) {
            let failure =
                || anyhow!("--fail-on proven cannot pass proofs that were not run: {cause}");
            self.failure.get_or_insert_with(failure);
        }
        let unseen = self.skipped.iter().filter(|skipped| skipped.leaves_source_unreviewed());
        let unseen: Vec<_> = unseen.map(Skipped::to_string).collect();
        if self.failure.is_none() && !unseen.is_empty() {
            self.failure = Some(anyhow!(
                "--fail-on cannot pass source that was not reviewed: {}; mend that, or list the \
                 file under `review.exclude` in the base commit's settings",
                unseen.join(", ")
            ));
        }
        let unread = self.coverage.explanations(|gap| gap.reason == GapReason::UnreadFinding);
        if self.failure.is_none() && !unread.is_empty() {
            self.failure = Some(anyhow!("--fail-on cannot pass this review. {}", unread.join(" ")));
        }
        let callers = self.coverage.explanations(|gap| gap.reason == GapReason::Callers);
        if self.failure.is_none() && !callers.is_empty() {
            self.failure = Some(anyhow!(
                "--fail-on cannot pass callers that were not checked. {}",
                callers.join(" ")
            ));
        }
    }

    /// Whether this review would have made an earlier one's finding again if it still held. One
    /// that it hid is kept, so that undoing the dismissal brings it back.
    pub fn supersedes(&self, earlier: &Finding) -> bool {
        let cause = earlier.provenance.cause.as_ref().unwrap_or(&earlier.site.path);
        let ReviewedScope { selection, kind, analyzers, is_automatic, .. } = &self.scope;
        let was_sought = if let Some(old) = &earlier.provenance.reviewed_version.intent {
            let is_seen =
                self.scope.is_in_editor || !earlier.provenance.reviewed_version.is_unsaved;
            self.model.is_some()
                && selection.is_empty()
                && !is_automatic
                && is_seen
                && intent::replaces(self.scope.intent.as_deref(), old)
        } else if earlier.is_from_model() {
            self.model.is_some() && self.scope.repeats(cause, &earlier.provenance.reviewed_version)
        } else {
            earlier.source.is_check()
                || self.merged.contains(&earlier.id)
                || (analyzers.contains(&earlier.source) && *kind != ScopeKind::Stored)
                || (*kind == ScopeKind::WholeBranch && !is_automatic && !self.scope.skips_analyzers)
        };
        self.failure.is_none()
            && was_sought
            && cause.is_selected_by(selection)
            && !self.dismissed.contains(&earlier.id)
    }

    /// The outcome of the command.
    pub fn outcome(&self) -> Outcome {
        match &self.failure {
            Some(error) => Outcome::of_error(error),
            None if self.fails_gate() => Outcome::FindingsGateFailed,
            None if self.is_empty() || self.has_nothing_new() => Outcome::NothingToReview,
            None => Outcome::Completed,
        }
    }

    /// The verdict. `None` if the review is unfinished, or had nothing to look at.
    pub fn verdict(&self) -> Option<Verdict> {
        (self.failure.is_none() && !self.is_empty()).then(|| match self.worst() {
            Some(Severity::Critical | Severity::Warning) => Verdict::NeedsChanges,
            Some(Severity::Suggestion) => Verdict::LgtmWithNotes,
            None => Verdict::Lgtm,
        })
    }

    fn fails_gate(&self) -> bool {
        self.fail_on.is_some_and(|gate| self.findings.iter().any(|finding| gate.is_met_by(finding)))
    }

    /// How many proofs have each status, as in " (1 proven, 2 inconclusive)". Empty if none was tried.
    fn proof_tally(&self) -> String {
        let tally = ProofStatus::ALL.into_iter().filter_map(|status| {
            let proofs = self.findings.iter().filter_map(Finding::proof);
            let number = proofs.filter(|proof| proof.status == status).count();
            (number > 0).then(|| format!("{number} {}", status.name()))
        });
        let tally = tally.collect::<Vec<_>>().join(", ");
        if tally.is_empty() { tally } else { format!(" ({tally})") }
    }

    fn worst(&self) -> Option<Severity> {
        self.findings.iter().map(|finding| finding.severity).max()
    }

    fn is_empty(&self) -> bool {
        let is_follow_up = self.pull.as_ref().is_some_and(|pull| pull.since.is_some());
        self.reviewed == 0 && self.findings.is_empty() && self.hidden.is_empty() && !is_follow_up
    }

    /// Whether the reviewed code is checked out. It is not for a pull request whose head is
    /// elsewhere.
    pub fn is_on_checkout(&self) -> bool {
        let checked_out = self.scope.head.as_ref().and_then(|head| head.commit.as_ref());
        self.pull.as_ref().is_none_or(|pull| Some(&pull.head) == checked_out)
    }

    /// Whether the pull request's head is the one that was reviewed before.
    pub fn has_nothing_new(&self) -> bool {
        self.pull.as_ref().is_some_and(|pull| pull.since.as_ref() == Some(&pull.head))
    }

    /// One line with the verdict, what read how many files from which base, and the gaps.
    pub fn headline(&self) -> String {
        [self.conclusion()].into_iter().chain(self.extent()).collect::<Vec<_>>().join(" ")
    }

    /// The part of the headline that follows the verdict, unless the review never began.
    pub(crate) fn extent(&self) -> Option<String> {
        let parts = [self.readers(), self.coverage.gaps_in_brief()];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join(" ")).filter(|it| !it.is_empty())
    }

    /// Takes out the findings that are milder than `least`, and counts them.
    pub(super) fn hide_milder_than(&mut self, least: Severity) {
        let milder = self.findings.extract_if(.., |finding| finding.severity < least);
        self.hidden.extend(milder.map(|finding| finding.id));
    }

    /// Whether a model read all of the change's source, so that its silence says something.
    pub fn is_read_by_model(&self) -> bool {
        let is_cut = |gap: &Gap| {
            gap.reason == GapReason::UnreadFinding
                || (gap.reason == GapReason::LongLine
                    && gap.path.as_ref().is_some_and(repo::is_program))
        };
        self.coverage.has_model()
            && !self.coverage.gaps.iter().any(is_cut)
            && !self.skipped.iter().any(Skipped::leaves_source_unreviewed)
    }

    /// The details of the gaps, apart from those of the files in `skipped`.
    pub fn gap_details(&self) -> Vec<String> {
        let listed: BTreeSet<_> = self.skipped.iter().filter_map(gaps::of_skipped).collect();
        self.coverage.explanations(|gap| !listed.contains(gap))
    }

    /// The sentence on how many files changed since which base, and what read them.
    fn readers(&self) -> Option<String> {
        let base = self.coverage.base_in_words()?;
        let read: HashSet<_> = self.coverage.files.iter().map(|file| &file.path).collect();
        let skipped = self.skipped.iter().filter(|file| !read.contains(&file.path)).count();
        let changed = count(self.coverage.files.len() + skipped, "file");
        let readers = self.coverage.readers(self.model.as_deref());
        match (read.len(), skipped) {
            (0, 0) => self.failure.is_none().then(|| format!("The base is {base}.")),
            (0, _) => Some(format!("{changed} changed since {base}.")),
            (_, 0) => Some(format!("{changed} changed since {base}; {readers}.")),
            _ => Some(format!("{changed} changed since {base}; {readers}; {skipped} skipped.")),
        }
    }

    /// The verdict and the counts of findings, in words.
    pub(crate) fn conclusion(&self) -> String {
        let tally = [Severity::Critical, Severity::Warning, Severity::Suggestion].map(|severity| {
            match (
                self.findings.iter().filter(|finding| finding.severity == severity).count(),
                severity,
            ) {
                (0, _) => None,
                (number, Severity::Critical) => Some(format!("{number} critical")),
                (number, _) => Some(count(number, severity.name())),
            }
        });
        let tally =
            tally.into_iter().flatten().collect::<Vec<_>>().join(", ") + &self.proof_tally();
        let analyzers = self.coverage.analyzers().into_keys().map(str::to_owned);
        let ran = in_words(["the built-in checks".to_owned()].into_iter().chain(analyzers));
        let none = if self.hidden.is_empty() { "no findings" } else { "no findings to show" };
        let found = if tally.is_empty() { none } else { &tally };
        match self.verdict() {
            Some(_) if self.has_nothing_new() => {
                let open = if tally.is_empty() { tally } else { format!(" Still open: {tally}.") };
                format!("Nothing new to review in {}.{open}", self.subject)
            }
            Some(Verdict::NeedsChanges) if !self.coverage.has_model() => {
                format!("Only {ran} ran. Needs changes: {tally}.")
            }
            Some(_) if !self.coverage.has_model() => format!("Only {ran} ran: {found}."),
            Some(Verdict::NeedsChanges) => format!("Needs changes: {tally}."),
            Some(_) if !self.is_read_by_model() => {
                format!("Not all of the source was reviewed. In the rest: {found}.")
            }
            Some(Verdict::LgtmWithNotes) => format!("LGTM with minor notes: {tally}."),
            Some(Verdict::Lgtm) => format!("LGTM: {none}."),
            None if self.failure.is_none() && !self.skipped.is_empty() => {
                format!("Nothing was reviewed: every file in {} was skipped.", self.subject)
            }
            None if self.failure.is_none() => format!("Nothing to review in {}.", self.subject),
            None if tally.is_empty() => "The review did not finish.".to_owned(),
            None => format!("The review did not finish. Found so far: {tally}."),
        }
    }

    /// A sentence on what was found and is not shown, if anything was.
    pub fn withheld(&self) -> Option<String> {
        let parts = [
            (self.dropped, "dropped by the verifier"),
            (self.dismissed.len(), "dismissed earlier"),
            (self.hidden.len(), "milder than `review.min_severity`"),
        ];
        let parts = parts.into_iter().filter(|(number, _)| *number > 0);
        let parts: Vec<_> = parts
            .map(|(number, reason)| format!("{} {reason}", count(number, "finding")))
            .collect();
        (!parts.is_empty()).then(|| format!("Not shown: {}.", parts.join(", ")))
    }

    /// The headline, the summaries, the gaps and the notes, without the findings.
    pub fn text(&self) -> String {
        let parts = [self.headline()].into_iter().chain(self.summaries.iter().cloned());
        let parts = parts.chain(self.gap_details()).chain(self.notes.iter().cloned());
        let parts = parts.chain(self.withheld());
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }

    /// The command's JSON output.
    pub fn to_json(&self) -> Value {
        let own = json!({
            "verdict": self.verdict(),
            "model": self.model,
            "head_sha": self.pull.as_ref().map(|pull| &pull.head),
            "pr_number": self.pull.as_ref().map(|pull| pull.number),
            "follow_up_to": self.pull.as_ref().and_then(|pull| pull.since.as_ref()),
            "posted": self.pull.as_ref().is_some_and(|pull| pull.is_posted),
            "findings": self.findings.iter().map(Finding::to_json).collect::<Vec<_>>(),
            "coverage": self.coverage,
            "skipped": self.skipped,
            "dropped": self.dropped,
            "dismissed": self.dismissed.len(),
            "hidden": self.hidden.len(),
            "since_last_review": self.since_last,
            "cached_files": self.reused,
        });
        self.outcome().document(self.failure.as_ref(), &self.text(), self.usage, own)
    }
}

impl ReviewedScope {
    fn repeats(&self, cause: &RepoPath, then: &ReviewedVersion) -> bool {
        let covers = match (self.kind, self.files.get(cause)) {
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
