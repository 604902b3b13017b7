//! A finding on its way to the verifier, among those that it may repeat.

use serde::{Deserialize, Serialize};

use super::context::tagged;
use super::dismissals::RecordedFinding;
use super::finding_text::FindingText;
use base::finding::{Finding, Verification};
use base::store;
use base::text::{clip, one_line};

const KNOWN_CHARACTERS: usize = 400;

/// One finding to verify, with the findings and dismissals that it may repeat.
pub struct VerifierInput<'a> {
    /// The finding to verify.
    pub finding: Finding,
    /// Other findings of this review that may have the same cause, the likeliest first.
    pub neighbours: Vec<Finding>,
    /// Dismissals on the same code.
    pub dismissed: Vec<&'a RecordedFinding>,
    /// Whether it is verified a second time, because its first result named a duplicate that this
    /// review does not have.
    pub is_recheck: bool,
}

/// What a finding repeats.
#[derive(Clone, Serialize, Deserialize)]
pub enum DuplicateOf {
    /// Another finding, by its digest.
    Finding(String),
    /// A dismissal, by its digest.
    Dismissal(String),
}

impl VerifierInput<'_> {
    /// Guesses what the finding repeats, for when no model has said. A guess must not hide
    /// something graver than what was dismissed.
    pub fn likely_duplicate(&self) -> Option<DuplicateOf> {
        let Finding { site, severity, .. } = &self.finding;
        let own = FindingText::of(&self.finding);
        let dismissed = self.dismissed.iter();
        let dismissed = dismissed.map(|dismissal| {
            dismissal.severity >= *severity && own.seems_to_repeat(dismissal.text(), site)
        });
        let points_at =
            |one: &Finding, other: &Finding| one.sites().any(|site| site.meets(&other.site));
        let found = self.neighbours.iter().map(|other| {
            if other.site.meets(site) {
                // Its thread is open on these very lines, so a guess hides little.
                other.provenance.is_carried_over
                    || own.seems_to_repeat(FindingText::of(other), site)
            } else {
                (points_at(&self.finding, other) || points_at(other, &self.finding))
                    && own.repeats(FindingText::of(other))
            }
        });
        self.duplicate(dismissed.chain(found).position(|is_same| is_same)? + 1)
    }

    /// The dismissal or finding that has this number in `known`, counting from 1.
    pub fn duplicate(&self, number: usize) -> Option<DuplicateOf> {
        let dismissed =
            self.dismissed.iter().map(|dismissal| DuplicateOf::Dismissal(dismissal.digest()));
        let found = self.neighbours.iter().map(|finding| DuplicateOf::Finding(digest(finding)));
        dismissed.chain(found).nth(number.checked_sub(1)?)
    }

    /// The numbered list of what the finding may repeat, for the verifier's prompt.
    pub fn known(&self) -> String {
        let dismissed = self.dismissed.iter().map(|dismissal| {
            format!(
                "Dismissed by the author, on code that read like this: {}{}",
                summary(dismissal.text()),
                why(dismissal)
            )
        });
        let found = self.neighbours.iter().map(|other| {
            let is_open = other.provenance.verification == Verification::Missing;
            let state = if is_open { ", and not checked yet" } else { "" };
            format!(
                "Reported at {}{state}: {}",
                other.site.location(),
                summary(FindingText::of(other))
            )
        });
        let rows = dismissed.chain(found).zip(1..).map(|(row, number)| format!("{number}. {row}"));
        tagged("known", rows)
    }
}

/// A digest that tells one finding from the others of this review and of the next.
pub fn digest(finding: &Finding) -> String {
    store::digest([finding.site.location().as_str(), &finding.source.to_string(), &finding.title])
}

/// Similar dismissals on other code, with the author's reasons, for the verifier's prompt.
pub fn reasons(precedents: &[&RecordedFinding]) -> String {
    let rows = precedents.iter().map(|dismissal| {
        format!("- In {}: {}{}", dismissal.path, summary(dismissal.text()), why(dismissal))
    });
    tagged("dismissed_elsewhere", rows)
}

fn summary(text: FindingText<'_>) -> String {
    text.summary(KNOWN_CHARACTERS)
}

fn why(dismissal: &RecordedFinding) -> String {
    match dismissal.reason.as_str() {
        "" => String::new(),
        reason => format!(" The author's reason: {}", clip(&one_line(reason), KNOWN_CHARACTERS)),
    }
}
