//! A finding on its way to the verifier, among those that it may repeat.

use serde::{Deserialize, Serialize};

use super::context::tagged;
use super::dismissals::Dismissal;
use super::finding_text::FindingText;
use base::finding::Finding;
use base::store;
use base::text::{clip, one_line};

const KNOWN_CHARACTERS: usize = 400;

pub struct VerifierInput<'a> {
    pub finding: Finding,
    pub neighbours: Vec<Finding>,
    /// Dismissals on the same code.
    pub dismissed: Vec<&'a Dismissal>,
    /// A cached ruling has proved useless.
    pub is_retrial: bool,
}

/// By its digest.
#[derive(Clone, Serialize, Deserialize)]
pub enum DuplicateOf {
    Finding(String),
    Dismissal(String),
}

impl VerifierInput<'_> {
    /// A guess must not hide something graver than what was dismissed.
    pub fn likely_twin(&self) -> Option<DuplicateOf> {
        let (Finding { site, severity, .. }, own) = (&self.finding, FindingText::of(&self.finding));
        let dismissed = self.dismissed.iter();
        let dismissed =
            dismissed.map(|it| it.severity >= *severity && own.seems_to_repeat(it.wording(), site));
        let points_at =
            |one: &Finding, other: &Finding| one.sites().any(|it| it.meets(&other.site));
        let found = self.neighbours.iter().map(|other| {
            if other.site.meets(site) {
                // Its thread is open on these very lines, so a guess hides little.
                other.backing.is_carried_over || own.seems_to_repeat(FindingText::of(other), site)
            } else {
                (points_at(&self.finding, other) || points_at(other, &self.finding))
                    && own.repeats(FindingText::of(other))
            }
        });
        self.twin(dismissed.chain(found).position(|is_same| is_same)? + 1)
    }

    pub fn twin(&self, number: usize) -> Option<DuplicateOf> {
        let dismissed = self.dismissed.iter().map(|it| DuplicateOf::Dismissal(it.digest()));
        let found = self.neighbours.iter().map(|it| DuplicateOf::Finding(digest(it)));
        dismissed.chain(found).nth(number.checked_sub(1)?)
    }

    pub fn known(&self) -> String {
        let dismissed = self.dismissed.iter().map(|it| {
            format!(
                "Dismissed by the author, on code that read like this: {}{}",
                told(it.wording()),
                why(it)
            )
        });
        let found = self
            .neighbours
            .iter()
            .map(|it| format!("Reported at {}: {}", it.site.location(), told(FindingText::of(it))));
        let rows = dismissed.chain(found).zip(1..).map(|(row, number)| format!("{number}. {row}"));
        tagged("known", rows)
    }
}

/// Tells one finding from the others of this review and of the next.
pub fn digest(finding: &Finding) -> String {
    store::digest([finding.site.location().as_str(), &finding.source, &finding.title])
}

pub fn reasons(precedents: &[&Dismissal]) -> String {
    let rows =
        precedents.iter().map(|it| format!("- In {}: {}{}", it.path, told(it.wording()), why(it)));
    tagged("dismissed_elsewhere", rows)
}

fn told(wording: FindingText<'_>) -> String {
    clip(&one_line(&format!("{}. {}", wording.title, wording.message)), KNOWN_CHARACTERS)
        .into_owned()
}

fn why(dismissal: &Dismissal) -> String {
    match dismissal.reason.as_str() {
        "" => String::new(),
        reason => format!(" The author's reason: {}", clip(&one_line(reason), KNOWN_CHARACTERS)),
    }
}
