//! Pairs a review's findings with the expected faults, one to one and by place alone.

use serde::Serialize;

use super::case::{FaultLocation, KnownFault};
use base::finding::{Finding, Severity};
use base::secrets::redact;

/// How many lines a finding may be away from its fault.
const SLACK: usize = 2;

#[derive(Debug, Default, Serialize)]
pub struct Score {
    pub matched: Vec<Match>,
    pub unmatched: Vec<ReportedFinding>,
    pub missed: Vec<KnownFault>,
}

#[derive(Debug, Serialize)]
pub struct Match {
    pub finding: ReportedFinding,
    pub expected: KnownFault,
}

/// What is kept of a finding.
#[derive(Debug, Serialize)]
pub struct ReportedFinding {
    #[serde(flatten)]
    pub place: FaultLocation,
    pub file_level: bool,
    pub severity: Severity,
    pub source: String,
    pub title: String,
    pub message: String,
}

impl Score {
    pub fn of(findings: &[Finding], expected: &[KnownFault]) -> Self {
        let remarks: Vec<_> = findings.iter().map(ReportedFinding::of).collect();
        let owners = pair(expected, &remarks);
        let mut score = Self::default();
        for (finding, owner) in remarks.into_iter().zip(&owners) {
            match *owner {
                Some(it) => score.matched.push(Match { finding, expected: expected[it].clone() }),
                None => score.unmatched.push(finding),
            }
        }
        let missed = (0..expected.len()).filter(|fault| !owners.contains(&Some(*fault)));
        score.missed.extend(missed.map(|fault| expected[fault].clone()));
        score
    }

    pub fn findings(&self) -> usize {
        self.matched.len() + self.unmatched.len()
    }

    pub fn expected(&self) -> usize {
        self.matched.len() + self.missed.len()
    }
}

impl ReportedFinding {
    fn of(finding: &Finding) -> Self {
        let site = &finding.site;
        let lines = site.text.lines_of(&site.range);
        Self {
            place: FaultLocation {
                path: site.path.clone(),
                line: lines.start + 1,
                end_line: lines.end,
            },
            file_level: site.is_whole_file(),
            severity: finding.severity,
            source: finding.source.clone(),
            title: redact(&finding.title),
            message: redact(&finding.message),
        }
    }

    /// In lines, if it is near enough to match.
    fn distance(&self, fault: &KnownFault) -> Option<usize> {
        let own = &self.place;
        let places = fault.also.iter().chain([&fault.place]).filter(|it| it.path == own.path);
        let gaps =
            places.map(|it| it.line.max(own.line).saturating_sub(it.end_line.min(own.end_line)));
        gaps.min().filter(|gap| *gap <= SLACK && !self.file_level && !fault.in_old_code)
    }
}

/// The fault of each finding, in a largest set of pairs. Taking the first that fits would make the
/// score depend on the order of the findings.
fn pair(faults: &[KnownFault], remarks: &[ReportedFinding]) -> Vec<Option<usize>> {
    let nearest_first = |fault| {
        let near = (0..remarks.len()).filter_map(|it| Some((remarks[it].distance(fault)?, it)));
        let mut near: Vec<_> = near.collect();
        near.sort_unstable();
        near
    };
    let candidates: Vec<_> = faults.iter().map(nearest_first).collect();
    // A fault that a finding hits squarely chooses before its neighbours do.
    let mut order: Vec<_> = (0..faults.len()).collect();
    order.sort_by_key(|fault| candidates[*fault].first());
    let mut owners = vec![None; remarks.len()];
    for fault in order {
        claim(fault, &candidates, &mut owners, &mut vec![false; remarks.len()]);
    }
    owners
}

/// Gives the fault a finding that is free, or whose owner can move to another.
fn claim(
    fault: usize,
    candidates: &[Vec<(usize, usize)>],
    owners: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    candidates[fault].iter().any(|&(_, finding)| {
        let is_won = !std::mem::replace(&mut tried[finding], true)
            && owners[finding].is_none_or(|owner| claim(owner, candidates, owners, tried));
        if is_won {
            owners[finding] = Some(fault);
        }
        is_won
    })
}
