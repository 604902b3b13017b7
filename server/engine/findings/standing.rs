//! Which of the stored findings are open today, and what became of the others. No model is asked.

use anyhow::{Context, Result};

use super::records::{LastReview, unredacted};
use crate::fix::{Rechecked, recheck_stored};
use crate::review::{dismissals, is_about_intent};
use crate::session::Session;
use base::finding::{self, Finding};
use base::ids;
use repo::Revision;

/// A stored finding, on today's code if it is open, and on the reviewed code if not.
pub struct StoredFinding {
    /// The finding.
    pub finding: Finding,
    /// What has become of it.
    pub standing: Standing,
}

/// What has become of a finding since its review.
#[derive(Clone, PartialEq, Eq)]
pub enum Standing {
    /// It still holds.
    Open,
    /// It holds, and is milder than `review.min_severity`.
    Hidden,
    /// A fix of ours has mended it.
    Fixed,
    /// Someone dismissed it, for this reason, which may be empty.
    Dismissed(String),
    /// It may no longer hold, for this reason.
    Outdated(String),
}

impl Standing {
    /// The name in lower case.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Open | Self::Hidden => "open",
            Self::Fixed => "fixed",
            Self::Dismissed(_) => "dismissed",
            Self::Outdated(_) => "outdated",
        }
    }

    /// A sentence that says why the finding is not open. `None` if it is.
    pub fn sentence(&self) -> Option<String> {
        Some(match self {
            Self::Open | Self::Hidden => return None,
            Self::Fixed => "This finding is fixed.".to_owned(),
            Self::Dismissed(reason) if reason.is_empty() => "This finding is dismissed.".to_owned(),
            Self::Dismissed(reason) => format!("This finding is dismissed: {reason}"),
            Self::Outdated(reason) => format!("This finding may be out of date: {reason}."),
        })
    }
}

/// Every finding that is stored for the branch that is checked out, the gravest first.
pub async fn on_branch(session: &Session) -> Result<Vec<StoredFinding>> {
    let mut reviews = session.findings.reviews().await?;
    let here = super::branch_name(&session.repository.head().await?);
    reviews.retain(|review| review.is_of_branch(&here));
    let mut all = with_standing(session, &reviews, |_| true).await?;
    // No review without that task would ever replace it.
    all.retain(|it| !matches!(it.standing, Standing::Outdated(_)) || !is_about_intent(&it.finding));
    all.sort_by(|a, b| finding::by_gravity(&a.finding, &b.finding));
    Ok(all)
}

/// The stored finding whose id starts with `typed`.
pub async fn find(session: &Session, typed: &str) -> Result<StoredFinding> {
    let reviews = session.findings.reviews().await?;
    let id = whole_id(&reviews, typed)?;
    let found = with_standing(session, &reviews, |finding| finding.id == id).await?;
    found.into_iter().next().context("the last review is damaged; review again")
}

/// The stored finding whose id starts with `typed`, as it was reported.
pub async fn reported(session: &Session, typed: &str) -> Result<Finding> {
    let reviews = session.findings.reviews().await?;
    let id = whole_id(&reviews, typed)?;
    let findings = reviews.iter().filter_map(|review| review.stored.restore()).flatten();
    let found: Vec<_> = findings.filter(|finding| finding.id == id).take(1).collect();
    unredacted(session, found).pop().context("the last review is damaged; review again")
}

/// The id of the stored finding that starts with `typed`.
pub(crate) fn whole_id(reviews: &[LastReview], typed: &str) -> Result<String> {
    let findings = reviews.iter().flat_map(|review| &review.stored.findings);
    let id = ids::complete(typed, findings.map(|finding| finding.id.as_str()))?;
    id.map(str::to_owned).with_context(|| unknown_id(typed))
}

/// The message for an id that no stored finding has.
pub(crate) fn unknown_id(typed: &str) -> String {
    let typed = typed.trim().to_lowercase();
    format!("recent reviews have no finding `{typed}`; `secondlook list` has the ids")
}

async fn with_standing(
    session: &Session,
    reviews: &[LastReview],
    is_wanted: impl Fn(&Finding) -> bool,
) -> Result<Vec<StoredFinding>> {
    let job_config = session.job_config().await?;
    let snapshot = session.snapshot(&job_config.workspace, Revision::WorkingTree);
    let (dismissals, warnings) = dismissals::load(session, None, &snapshot).await?;
    for warning in warnings {
        tracing::warn!("{warning}");
    }
    let least = job_config.config.settings.review.min_severity;
    let mut all = Vec::new();
    for review in reviews {
        let stored = review.stored.restore().unwrap_or_default().into_iter().filter(&is_wanted);
        let (fixed, rest): (Vec<_>, Vec<_>) =
            stored.partition(|finding| review.marks.is_fixed(session, &finding.id));
        let Rechecked { holding, skipped } =
            recheck_stored(session, None, &job_config, &snapshot, review, rest).await?;
        let holding = holding.into_iter().map(|finding| {
            let standing = match dismissals.of(&finding) {
                Some(dismissal) => Standing::Dismissed(dismissal.reason.clone()),
                None if finding.severity < least => Standing::Hidden,
                None => Standing::Open,
            };
            (finding, standing)
        });
        let fixed = fixed.into_iter().map(|finding| (finding, Standing::Fixed));
        let skipped = skipped.into_iter().map(|(finding, why)| (finding, Standing::Outdated(why)));
        let each = holding.chain(fixed).chain(skipped);
        all.extend(each.map(|(finding, standing)| StoredFinding { finding, standing }));
    }
    Ok(all)
}
