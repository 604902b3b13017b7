//! Every finding of one review and what became of it. Each is announced as soon as it is settled.

use std::collections::{HashSet, VecDeque};

use super::dismissals::Dismissals;
use super::finding_text::{FindingText, Stems, cosine};
use super::report::ReviewReport;
use super::verifier::VerifierResult;
use super::verifier_input::{DuplicateOf, VerifierInput, digest};
use base::finding::{self, Finding, ID_LENGTH, Related, Verification};
use base::job::{Event, Job};
use base::store;

const NEIGHBOURS_SHOWN: usize = 8;

pub struct FindingTracker<'a> {
    job: &'a Job,
    dismissals: &'a Dismissals,
    entries: Vec<TrackedFinding>,
    ids: HashSet<String>,
    /// Places in `entries`, each with whether it is a retrial.
    unjudged: VecDeque<(usize, bool)>,
}

struct TrackedFinding {
    finding: Finding,
    digest: String,
    /// Kept, since every finding is compared with every other.
    stems: Stems,
    state: FindingState,
}

enum FindingState {
    Open,
    /// It has the same cause as the finding with this digest. `keep` is its own verdict.
    Follows {
        digest: String,
        keep: bool,
    },
    Kept,
    Merged(usize),
    Dropped,
    Dismissed,
}

impl<'a> FindingTracker<'a> {
    pub fn new(job: &'a Job, dismissals: &'a Dismissals) -> Self {
        let (entries, ids, unjudged) = Default::default();
        Self { job, dismissals, entries, ids, unjudged }
    }

    /// Findings that have their ids, and need no verifier.
    pub fn add_certain(&mut self, findings: Vec<Finding>) {
        for finding in findings {
            self.ids.insert(finding.id.clone());
            let place = self.push(finding, FindingState::Open);
            if !self.hide_if_dismissed(place) {
                self.keep(place);
            }
        }
    }

    /// A new finding must not pass for an earlier one that was on the same line.
    pub fn reserve(&mut self, ids: impl Iterator<Item = String>) {
        self.ids.extend(ids);
    }

    /// What the finder said of one file.
    pub fn add_claimed(&mut self, mut findings: Vec<Finding>) {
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
            finding.backing.verification = Verification::Missing;
            // `dismiss --undo` must not take two faults for one.
            let is_dismissed = self.dismissals.of(&finding).is_some();
            while (!is_dismissed && self.dismissals.has_id(&finding.id))
                || !self.ids.insert(finding.id.clone())
            {
                finding.id = store::digest([finding.id.as_str()]);
                finding.id.truncate(ID_LENGTH);
            }
            let place = self.push(finding, FindingState::Open);
            if !self.hide_if_dismissed(place) {
                self.unjudged.push_back((place, false));
            }
        }
        self.settle();
    }

    /// The next finding for a verifier, with its place.
    pub fn next_case(&mut self) -> Option<(usize, VerifierInput<'a>)> {
        let (place, is_retrial) = self.unjudged.pop_front()?;
        let finding = self.entries[place].finding.clone();
        // Of those that are open, only earlier ones, so that two never wait for each other.
        let others = self.entries.iter().enumerate().filter(|(other, entry)| match entry.state {
            FindingState::Open => *other < place,
            FindingState::Kept => *other < place || is_retrial,
            // One on the same code is among the dismissals.
            FindingState::Dismissed => {
                touches(&finding, &entry.finding) && !finding.site.meets(&entry.finding.site)
            }
            FindingState::Follows { .. } | FindingState::Merged(_) | FindingState::Dropped => false,
        });
        let alive = others.map(|(_, entry)| entry);
        let mut neighbours: Vec<_> = alive
            .filter_map(|it| Some((nearness(&self.entries[place], it)?, &it.finding)))
            .collect();
        neighbours.sort_by(|a, b| b.0.total_cmp(&a.0));
        let neighbours = neighbours.into_iter().take(NEIGHBOURS_SHOWN).map(|(_, it)| it.clone());
        let dismissed = self.dismissals.on_code_of(&finding);
        Some((
            place,
            VerifierInput { neighbours: neighbours.collect(), dismissed, finding, is_retrial },
        ))
    }

    pub fn rule(&mut self, place: usize, ruling: VerifierResult, verification: Verification) {
        let finding = &mut self.entries[place].finding;
        finding.backing.verification = verification;
        finding.severity = ruling.severity.unwrap_or(finding.severity);
        if ruling.bad_fix && !std::mem::take(&mut finding.fix).is_empty() {
            tracing::debug!("dropped the suggested fix for {}: {}", label(finding), ruling.reason);
        }
        match ruling.same_as {
            Some(DuplicateOf::Dismissal(digest))
                if self.dismissals.with_digest(&digest).is_some() =>
            {
                self.close(
                    place,
                    FindingState::Dismissed,
                    "hid",
                    "it was dismissed in other words",
                );
            }
            Some(DuplicateOf::Finding(digest)) => {
                self.entries[place].state = FindingState::Follows { digest, keep: ruling.keep };
            }
            _ if ruling.keep => self.keep(place),
            _ => self.close(place, FindingState::Dropped, "dropped", &ruling.reason),
        }
        self.settle();
    }

    /// A finding stays when its verifier fails.
    pub fn keep_unverified(&mut self, place: usize) {
        self.keep(place);
        self.settle();
    }

    /// Once nothing more will come: a cached ruling may name a twin that this review does not have.
    /// Returns whether there is then more to judge.
    pub fn release_followers(&mut self) -> bool {
        let is_follower =
            |entry: &TrackedFinding| matches!(entry.state, FindingState::Follows { .. });
        let Some(place) = self.entries.iter().position(is_follower) else { return false };
        self.entries[place].state = FindingState::Open;
        self.unjudged.push_back((place, true));
        true
    }

    /// What no verifier got to is shown all the same.
    pub fn finish(mut self, report: &mut ReviewReport) {
        for place in 0..self.entries.len() {
            if matches!(
                self.entries[place].state,
                FindingState::Open | FindingState::Follows { .. }
            ) {
                self.keep_unverified(place);
            }
        }
        for TrackedFinding { finding, state, .. } in self.entries {
            match state {
                FindingState::Kept => report.findings.push(finding),
                FindingState::Dropped => report.dropped += 1,
                FindingState::Dismissed => report.dismissed.push(finding.id),
                FindingState::Open | FindingState::Follows { .. } | FindingState::Merged(_) => {}
            }
        }
        finding::sort(&mut report.findings);
    }

    fn push(&mut self, finding: Finding, state: FindingState) -> usize {
        let (digest, stems) = (digest(&finding), FindingText::of(&finding).stems());
        self.entries.push(TrackedFinding { finding, digest, stems, state });
        self.entries.len() - 1
    }

    fn hide_if_dismissed(&mut self, place: usize) -> bool {
        let Some(dismissal) = self.dismissals.of(&self.entries[place].finding) else {
            return false;
        };
        self.close(
            place,
            FindingState::Dismissed,
            "hid",
            &format!("it was dismissed as {}", dismissal.id),
        );
        true
    }

    fn keep(&mut self, place: usize) {
        self.entries[place].state = FindingState::Kept;
        self.job.emit(Event::Finding(Box::new(self.entries[place].finding.clone())));
    }

    fn close(&mut self, place: usize, state: FindingState, verb: &str, reason: &str) {
        tracing::debug!("{verb} {}: {reason}", label(&self.entries[place].finding));
        self.entries[place].state = state;
    }

    /// Gives followers the fate of those they follow, as far as that is known.
    fn settle(&mut self) {
        while let Some((place, leader, keep)) = self.ready_follower() {
            let leader = match self.entries[leader].state {
                FindingState::Merged(into) => into,
                _ => leader,
            };
            let reason =
                format!("it has the same cause as {}", label(&self.entries[leader].finding));
            match self.entries[leader].state {
                FindingState::Dropped if keep => self.keep(place),
                FindingState::Kept if keep => {
                    self.close(place, FindingState::Merged(leader), "merged", &reason);
                    self.merge(place, leader);
                }
                _ => self.close(place, FindingState::Merged(leader), "dropped", &reason),
            }
        }
    }

    fn ready_follower(&self) -> Option<(usize, usize, bool)> {
        self.entries.iter().enumerate().find_map(|(place, entry)| {
            let FindingState::Follows { digest, keep } = &entry.state else { return None };
            let is_settled = |it: &TrackedFinding| {
                !matches!(it.state, FindingState::Open | FindingState::Follows { .. })
            };
            let leader =
                self.entries.iter().position(|it| it.digest == *digest && is_settled(it))?;
            Some((place, leader, *keep))
        })
    }

    /// The leader gains the other's place, and its severity if that is graver. A check's finding
    /// stays as the check made it, since an editor makes it anew with each keystroke.
    fn merge(&mut self, place: usize, leader: usize) {
        let Finding { site, severity, title, .. } = self.entries[place].finding.clone();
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
    finding.sites().any(|site| other.sites().any(|it| it.meets(site)))
}

/// One cause can show in any two places and in any words, so this only ranks a model's findings.
/// A check's counts on the same code, unless it would swallow a graver finding.
fn nearness(own: &TrackedFinding, other: &TrackedFinding) -> Option<f64> {
    let (likeness, finding, other) =
        (cosine(&own.stems, &other.stems), &own.finding, &other.finding);
    let (touches, is_close) = (touches(finding, other), finding.site.path == other.site.path);
    (other.is_from_model() || (touches && other.severity >= finding.severity))
        .then_some(f64::from(u8::from(touches)) + f64::from(u8::from(is_close)) / 2.0 + likeness)
}

fn label(finding: &Finding) -> String {
    format!("\"{}\" ({})", finding.title, finding.site.location())
}
