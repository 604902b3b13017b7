//! What can be done about a review's gravest finding.

use std::sync::Arc;

use super::ReviewReport;
use crate::session::Session;
use base::finding::{self, Finding};
use repo::SkipReason;
use repo::tracking::RangeTracker;

/// The gravest finding of a review, and the ways of dealing with it that will work.
pub struct NextStep<'a> {
    /// The finding.
    pub finding: &'a Finding,
    /// How it can be mended.
    pub remedy: Remedy,
}

/// How a finding can be mended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    /// `fix` can do it.
    Fix,
    /// No edit of ours can: its file is protected, it is about an earlier commit, or it takes a
    /// model and there is none.
    ByHand,
    /// The reviewed code is not what the working tree has.
    NotCheckedOut,
}

impl<'a> NextStep<'a> {
    /// The step for a review that has just ended. `None` if it has no finding.
    pub fn after(session: &Session, report: &'a ReviewReport) -> Option<Self> {
        let finding = report.findings.iter().min_by(|a, b| finding::by_gravity(a, b))?;
        let site = &finding.site;
        let is_protected = (report.skipped.iter())
            .any(|file| file.reason == SkipReason::Protected && file.path == site.path);
        let is_in_working_tree = || match session.current_text(&site.path) {
            Ok(Some(now)) => RangeTracker::new(Arc::clone(&now)).site(site).is_some(),
            _ => site.text.as_str().is_empty(),
        };
        let remedy = if is_protected || checks::is_about_history(finding) {
            Remedy::ByHand
        } else if !report.is_on_checkout() || !is_in_working_tree() {
            Remedy::NotCheckedOut
        } else if finding.fix.is_empty() && report.model.is_none() {
            Remedy::ByHand
        } else {
            Remedy::Fix
        };
        Some(Self { finding, remedy })
    }
}
