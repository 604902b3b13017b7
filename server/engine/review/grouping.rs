//! Findings that share one cause, of which a summary shows only the first few.

use std::collections::HashMap;

use base::finding::{Finding, Source};
use base::text::count;

/// How many findings with one cause are shown in full.
const SHOWN: usize = 3;

/// Sorts findings as they come into those to show in full, and groups of the rest.
#[derive(Default)]
pub struct Grouping {
    groups: Vec<FindingGroup>,
    /// The index in `groups` for each cause.
    by_cause: HashMap<String, usize>,
}

/// The findings with one cause that were not shown in full.
pub struct FindingGroup {
    /// The findings, in the order that they came.
    pub rest: Vec<Finding>,
    shown: usize,
}

impl Grouping {
    /// Whether to show this finding in full. If not, it joins its group.
    pub fn admits(&mut self, finding: &Finding) -> bool {
        let Some(cause) = cause(finding) else { return true };
        let index = *self.by_cause.entry(cause).or_insert(self.groups.len());
        if index == self.groups.len() {
            self.groups.push(FindingGroup { rest: Vec::new(), shown: 0 });
        }
        let group = &mut self.groups[index];
        if group.shown == SHOWN {
            group.rest.push(finding.clone());
            return false;
        }
        group.shown += 1;
        true
    }

    /// The groups that have findings which were not shown.
    pub fn groups(&self) -> impl Iterator<Item = &FindingGroup> {
        self.groups.iter().filter(|group| !group.rest.is_empty())
    }
}

impl FindingGroup {
    /// What the findings have in common, as in "298 more findings: `total` was removed".
    pub fn heading(&self) -> String {
        format!("{}: {}", count(self.rest.len(), "more finding"), self.rest[0].title)
    }
}

/// What a finding has in common with others of the same cause: the definition that a broken use
/// leads to, or an analyzer's words. A model's findings are merged by the verifier.
fn cause(finding: &Finding) -> Option<String> {
    let place = match &finding.source {
        Source::Check(_) => finding.related.first()?.site.location(),
        Source::Analyzer(_) => String::new(),
        _ => return None,
    };
    Some(format!("{} {:?} {place} {}", finding.source, finding.severity, finding.title))
}
