//! Every finding of one review and what became of it. Each is announced as soon as it is settled.

use std::collections::{HashSet, VecDeque};

use super::dismissals::Dismissals;
use super::finding_text::{FindingText, Stems, cosine};
use super::report::ReviewReport;
use super::verifier::VerifierResult;
use super::verifier_input::{DuplicateOf, VerifierInput, digest};
use crate::history::ListedFinding;
use base::finding::{self, Finding, ID_LENGTH, Related, Verification};
use base::job::{Event, Job};
use base::store;

const NEIGHBOURS_SHOWN: usize = 8;
/// A finding's words are compared with those of this many before and after it, and of all on its code.
const MOST_COMPARED: usize = 200;

/// The state of each finding in one review. Findings are known by their indexes in it.
pub struct FindingTracker<'a> {
    job: &'a Job,
    dismissals: &'a Dismissals,
    entries: Vec<TrackedFinding>,
    ids: HashSet<String>,
    /// The indexes of the entries that wait for a verifier, each with whether it is a recheck.
    unverified: VecDeque<(usize, bool)>,
}

/// A finding with its state.
struct TrackedFinding {
    finding: Finding,
    digest: String,
    /// Kept, since each finding is compared with many others.
    stems: Stems,
    state: TrackedState,
}

/// What has become of a finding so far.
enum TrackedState {
    /// It has not been verified yet.
    Open,
    /// It has the same cause as the finding with this digest. `keep` is its own verdict.
    Follows { digest: String, keep: bool },
    /// It is reported.
    Kept,
    /// It repeats the finding at this index, and is not reported on its own.
    Merged(usize),
    /// Its verifier refuted it, for this reason.
    Dropped(String),
    /// A dismissal hides it.
    Dismissed,
}

impl<'a> FindingTracker<'a> {
    /// A tracker with no findings, which announces them to `job`.
    pub fn new(job: &'a Job, dismissals: &'a Dismissals) -> Self {
        Self {
            job,
            dismissals,
            entries: Vec::new(),
            ids: HashSet::new(),
            unverified: VecDeque::new(),
        }
    }

    /// Adds findings that have their ids, and need no verifier.
    pub fn add_certain(&mut self, findings: Vec<Finding>) {
        for finding in findings {
            self.ids.insert(finding.id.clone());
            let index = self.push(finding, TrackedState::Open);
            if !self.hide_if_dismissed(index) {
                self.keep(index);
            }
        }
    }

    /// Keeps these ids from new findings, which must not pass for earlier ones on the same lines.
    pub fn reserve(&mut self, ids: impl Iterator<Item = String>) {
        self.ids.extend(ids);
    }

    /// Adds what the finder said of one file. Each finding that is neither a copy nor dismissed
    /// then waits for a verifier.
    pub fn add_from_finder(&mut self, mut findings: Vec<Finding>) {
        finding::identify(&mut findings);
        // Of two with one cause, the graver is the one to show.
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        for mut finding in findings {
            let original = self.entries.iter().find(|entry| repeats(&finding, &entry.finding));
            if let Some(original) = original {
                tracing::debug!(
                    "merged {}: it repeats {}",
                    label(&finding),
                    label(&original.finding)
                );
                continue;
            }
            finding.provenance.verification = Verification::Missing;
            // `dismiss --undo` must not take two faults for one.
            let is_dismissed = self.dismissals.of(&finding).is_some();
            while (!is_dismissed && self.dismissals.has_id(&finding.id))
                || !self.ids.insert(finding.id.clone())
            {
                finding.id = store::digest([finding.id.as_str()]);
                finding.id.truncate(ID_LENGTH);
            }
            let index = self.push(finding, TrackedState::Open);
            if !self.hide_if_dismissed(index) {
                self.unverified.push_back((index, false));
            }
        }
        self.resolve_duplicates();
    }

    /// Takes the next finding for a verifier, with its index.
    pub fn next_input(&mut self) -> Option<(usize, VerifierInput<'a>)> {
        let (index, is_recheck) = self.unverified.pop_front()?;
        let finding = self.entries[index].finding.clone();
        // Of those that are open, only earlier ones, so that two never wait for each other.
        let others = self.entries.iter().enumerate().filter(|(other, entry)| match entry.state {
            TrackedState::Open => *other < index,
            TrackedState::Kept => *other < index || is_recheck,
            // One on the same code is among the dismissals.
            TrackedState::Dismissed => {
                touches(&finding, &entry.finding) && !finding.site.meets(&entry.finding.site)
            }
            TrackedState::Follows { .. } | TrackedState::Merged(_) | TrackedState::Dropped(_) => {
                false
            }
        });
        let near = others.filter(|(other, entry)| {
            other.abs_diff(index) <= MOST_COMPARED || touches(&finding, &entry.finding)
        });
        let alive = near.map(|(_, entry)| entry);
        let mut neighbours: Vec<_> = alive
            .filter_map(|entry| Some((nearness(&self.entries[index], entry)?, &entry.finding)))
            .collect();
        neighbours.sort_by(|a, b| b.0.total_cmp(&a.0));
        let neighbours =
            neighbours.into_iter().take(NEIGHBOURS_SHOWN).map(|(_, finding)| finding.clone());
        let dismissed = self.dismissals.on_code_of(&finding);
        Some((
            index,
            VerifierInput { neighbours: neighbours.collect(), dismissed, finding, is_recheck },
        ))
    }

    /// Puts findings that [`Self::next_input`] gave back in the queue.
    pub fn put_back(&mut self, indexes: Vec<usize>) {
        self.unverified.extend(indexes.into_iter().map(|index| (index, false)));
    }

    /// Keeps, drops, hides or merges the finding at `index`, as its verifier's result says.
    pub fn record_result(
        &mut self,
        index: usize,
        result: VerifierResult,
        verification: Verification,
    ) {
        let finding = &mut self.entries[index].finding;
        finding.provenance.verification = verification;
        finding.severity = result.severity.unwrap_or(finding.severity);
        if result.bad_fix && !std::mem::take(&mut finding.fix).is_empty() {
            tracing::debug!("dropped the suggested fix for {}: {}", label(finding), result.reason);
        }
        match result.same_as {
            Some(DuplicateOf::Dismissal(digest))
                if self.dismissals.with_digest(&digest).is_some() =>
            {
                self.close(
                    index,
                    TrackedState::Dismissed,
                    "hid",
                    "it was dismissed in other words",
                );
            }
            Some(DuplicateOf::Finding(digest)) => {
                self.entries[index].state = TrackedState::Follows { digest, keep: result.keep };
            }
            _ if result.keep => self.keep(index),
            _ => {
                let state = TrackedState::Dropped(result.reason.clone());
                self.close(index, state, "dropped", &result.reason);
            }
        }
        self.resolve_duplicates();
    }

    /// Keeps a finding that has no verdict, as when its verifier fails.
    pub fn keep_unverified(&mut self, index: usize) {
        self.keep(index);
        self.resolve_duplicates();
    }

    /// Queues a finding again that still waits for the one it repeats, since a cached result may
    /// name a duplicate that this review does not have. Call it once nothing more will come.
    /// Returns whether there is then more to verify.
    pub fn release_followers(&mut self) -> bool {
        let is_follower =
            |entry: &TrackedFinding| matches!(entry.state, TrackedState::Follows { .. });
        let Some(index) = self.entries.iter().position(is_follower) else { return false };
        self.entries[index].state = TrackedState::Open;
        self.unverified.push_back((index, true));
        true
    }

    /// Writes the findings and the counts into `report`. What no verifier got to is shown all the
    /// same.
    pub fn finish(mut self, report: &mut ReviewReport) {
        for index in 0..self.entries.len() {
            if matches!(
                self.entries[index].state,
                TrackedState::Open | TrackedState::Follows { .. }
            ) {
                self.keep_unverified(index);
            }
        }
        for TrackedFinding { finding, state, .. } in self.entries {
            match state {
                TrackedState::Kept => report.findings.push(finding),
                TrackedState::Dropped(reason) => {
                    report.dropped += 1;
                    report.dropped_findings.push(ListedFinding::dropped(&finding, &reason));
                }
                TrackedState::Dismissed => report.dismissed.push(finding.id),
                TrackedState::Open | TrackedState::Follows { .. } | TrackedState::Merged(_) => {}
            }
        }
        finding::sort(&mut report.findings);
    }

    fn push(&mut self, finding: Finding, state: TrackedState) -> usize {
        let digest = digest(&finding);
        let stems = FindingText::of(&finding).stems();
        self.entries.push(TrackedFinding { finding, digest, stems, state });
        self.entries.len() - 1
    }

    fn hide_if_dismissed(&mut self, index: usize) -> bool {
        let Some(dismissal) = self.dismissals.of(&self.entries[index].finding) else {
            return false;
        };
        self.close(
            index,
            TrackedState::Dismissed,
            "hid",
            &format!("it was dismissed as {}", dismissal.id),
        );
        true
    }

    fn keep(&mut self, index: usize) {
        self.entries[index].state = TrackedState::Kept;
        self.job.emit(Event::Finding(Box::new(self.entries[index].finding.clone())));
    }

    fn close(&mut self, index: usize, state: TrackedState, verb: &str, reason: &str) {
        tracing::debug!("{verb} {}: {reason}", label(&self.entries[index].finding));
        self.entries[index].state = state;
    }

    /// Settles each finding that waits for the one it repeats, once that one is settled.
    fn resolve_duplicates(&mut self) {
        while let Some((index, leader, keep)) = self.ready_follower() {
            let leader = match self.entries[leader].state {
                TrackedState::Merged(into) => into,
                _ => leader,
            };
            let reason =
                format!("it has the same cause as {}", label(&self.entries[leader].finding));
            match self.entries[leader].state {
                TrackedState::Dropped(_) if keep => self.keep(index),
                TrackedState::Kept if keep => {
                    self.close(index, TrackedState::Merged(leader), "merged", &reason);
                    self.merge(index, leader);
                }
                _ => self.close(index, TrackedState::Merged(leader), "dropped", &reason),
            }
        }
    }

    fn ready_follower(&self) -> Option<(usize, usize, bool)> {
        self.entries.iter().enumerate().find_map(|(index, entry)| {
            let TrackedState::Follows { digest, keep } = &entry.state else { return None };
            let is_settled = |entry: &TrackedFinding| {
                !matches!(entry.state, TrackedState::Open | TrackedState::Follows { .. })
            };
            let leader = self
                .entries
                .iter()
                .position(|entry| entry.digest == *digest && is_settled(entry))?;
            Some((index, leader, *keep))
        })
    }

    /// The leader gains the other's place, and its severity if that is graver. A check's finding
    /// stays as the check made it, since an editor makes it anew with each keystroke.
    fn merge(&mut self, index: usize, leader: usize) {
        let Finding { site, severity, title, .. } = self.entries[index].finding.clone();
        let finding = &mut self.entries[leader].finding;
        let is_elsewhere = !finding.sites().any(|known| known.meets(&site));
        if finding.is_from_model() && (is_elsewhere || severity > finding.severity) {
            finding.severity = finding.severity.max(severity);
            finding.related.extend(is_elsewhere.then_some(Related { site, message: title }));
            self.keep(leader);
        }
    }
}

/// Whether `finding` is a copy of `other`, which no verifier need see.
fn repeats(finding: &Finding, other: &Finding) -> bool {
    let (own, others) = (&finding.site.range, &other.site.range);
    other.is_from_model()
        && finding.site.path == other.site.path
        && (own == others || (own.start < others.end && others.start < own.end))
        && finding.severity <= other.severity
        && FindingText::of(finding).repeats(FindingText::of(other))
}

fn touches(finding: &Finding, other: &Finding) -> bool {
    finding.sites().any(|site| other.sites().any(|other_site| other_site.meets(site)))
}

/// How likely `other` is to have the same cause, or `None` if it cannot count as a duplicate. One
/// cause can show in any two places and in any words, so this only ranks a model's findings. A
/// check's counts on the same code, unless it would swallow a graver finding.
fn nearness(own: &TrackedFinding, other: &TrackedFinding) -> Option<f64> {
    let likeness = cosine(&own.stems, &other.stems);
    let (finding, other) = (&own.finding, &other.finding);
    let touches = touches(finding, other);
    let is_close = finding.site.path == other.site.path;
    (other.is_from_model() || (touches && other.severity >= finding.severity))
        .then_some(f64::from(u8::from(touches)) + f64::from(u8::from(is_close)) / 2.0 + likeness)
}

fn label(finding: &Finding) -> String {
    format!("\"{}\" ({})", finding.title, finding.site.location())
}
