//! Pairs a review's findings with the expected faults, one to one and by place alone.

use serde::Serialize;

use super::case::{FaultLocation, KnownFault};
use base::finding::{Finding, ProofStatus, Severity, Source};
use base::secrets::redact;

/// How many lines a finding may be away from its fault.
const SLACK: usize = 2;

/// How a review's findings compare with the faults that were expected.
#[derive(Debug, Default, Serialize)]
pub struct Score {
    /// The findings that point at an expected fault.
    pub matched: Vec<Match>,
    /// The findings that were paired with no fault.
    pub unmatched: Vec<ReportedFinding>,
    /// The faults that were paired with no finding.
    pub missed: Vec<KnownFault>,
}

/// A finding and the expected fault that it points at.
#[derive(Debug, Serialize)]
pub struct Match {
    /// What the review reported.
    pub finding: ReportedFinding,
    /// What the case expected.
    pub expected: KnownFault,
}

/// The part of a finding that an evaluation keeps.
#[derive(Debug, Serialize)]
pub struct ReportedFinding {
    /// The lines that it points at.
    #[serde(flatten)]
    pub place: FaultLocation,
    /// Whether it is about the whole file. Such a finding matches no fault.
    pub file_level: bool,
    /// How grave the review said it is.
    pub severity: Severity,
    /// What reported it: the model, a check or an analyzer.
    pub source: Source,
    /// Its title, with credentials redacted.
    pub title: String,
    /// Its explanation, with credentials redacted.
    pub message: String,
    /// The status of its proof, if one was tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<ProofStatus>,
}

impl Score {
    /// Pairs as many findings with expected faults as possible.
    pub fn of(findings: &[Finding], expected: &[KnownFault]) -> Self {
        let reported: Vec<_> = findings.iter().map(ReportedFinding::of).collect();
        let owners = pair(expected, &reported);
        let mut score = Self::default();
        for (finding, owner) in reported.into_iter().zip(&owners) {
            match *owner {
                Some(fault) => {
                    score.matched.push(Match { finding, expected: expected[fault].clone() });
                }
                None => score.unmatched.push(finding),
            }
        }
        let missed = (0..expected.len()).filter(|fault| !owners.contains(&Some(*fault)));
        score.missed.extend(missed.map(|fault| expected[fault].clone()));
        score
    }

    /// How many findings the review reported.
    pub fn findings(&self) -> usize {
        self.matched.len() + self.unmatched.len()
    }

    /// How many of the expected faults a test shows.
    pub fn proven(&self) -> usize {
        self.matched.iter().filter(|pair| pair.finding.is_proven()).count()
    }

    /// How many faults the case has.
    pub fn expected(&self) -> usize {
        self.matched.len() + self.missed.len()
    }
}

impl ReportedFinding {
    /// Whether a test shows it.
    pub fn is_proven(&self) -> bool {
        self.proof.is_some_and(ProofStatus::shows_fault)
    }

    fn of(finding: &Finding) -> Self {
        let span = &finding.site;
        let lines = span.text.lines_of(&span.range);
        Self {
            place: FaultLocation {
                path: span.path.clone(),
                line: lines.start + 1,
                end_line: lines.end,
            },
            file_level: span.is_whole_file(),
            severity: finding.severity,
            source: finding.source.clone(),
            title: redact(&finding.title),
            message: redact(&finding.message),
            proof: finding.proof().map(|proof| proof.status),
        }
    }

    /// The number of lines to the fault, if it is near enough to match.
    fn distance(&self, fault: &KnownFault) -> Option<usize> {
        let own = &self.place;
        let places = fault.also.iter().chain([&fault.place]).filter(|place| place.path == own.path);
        let gaps = places
            .map(|place| place.line.max(own.line).saturating_sub(place.end_line.min(own.end_line)));
        gaps.min().filter(|gap| *gap <= SLACK && !self.file_level && !fault.in_old_code)
    }
}

/// The fault of each finding, in a largest set of pairs. Taking the first that fits would make the
/// score depend on the order of the findings.
fn pair(faults: &[KnownFault], reported: &[ReportedFinding]) -> Vec<Option<usize>> {
    let nearest_first = |fault| {
        let near =
            (0..reported.len()).filter_map(|index| Some((reported[index].distance(fault)?, index)));
        let mut near: Vec<_> = near.collect();
        near.sort_unstable();
        near
    };
    let candidates: Vec<_> = faults.iter().map(nearest_first).collect();
    // A fault that a finding hits squarely chooses before its neighbours do.
    let mut order: Vec<_> = (0..faults.len()).collect();
    order.sort_by_key(|fault| candidates[*fault].first());
    let mut owners = vec![None; reported.len()];
    for fault in order {
        assign_finding(fault, &candidates, &mut owners, &mut vec![false; reported.len()]);
    }
    owners
}

/// Gives the fault a finding that is free, or whose owner can move to another.
fn assign_finding(
    fault: usize,
    candidates: &[Vec<(usize, usize)>],
    owners: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    candidates[fault].iter().any(|&(_, finding)| {
        let is_won = !std::mem::replace(&mut tried[finding], true)
            && owners[finding].is_none_or(|owner| assign_finding(owner, candidates, owners, tried));
        if is_won {
            owners[finding] = Some(fault);
        }
        is_won
    })
}
