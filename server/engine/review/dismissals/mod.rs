//! Findings that a person has rejected, and how they are known again.

mod file;
mod fingerprint;

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub use self::file::{add, parse, remove};
use self::fingerprint::{CodeFingerprint, FingerprintMatch, NormalizedLines};
use super::finding_text::{FindingText, MESSAGE_CHARACTERS};
use base::finding::{Finding, Provenance, Severity, Span};
use base::path::RepoPath;
use base::secrets::{PLACEHOLDER, redact};
use base::store;
use base::text::{Text, clip, one_line};
use repo::{Change, Content, FileChange, Snapshot};

const SIMILAR_SHOWN: usize = 5;
const LEAST_LIKENESS: f64 = 0.2;

/// The fields are those of the stored format, in the order that suits a reader of its diff. A pull
/// request's marker keeps its open findings in the same form.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dismissal {
    pub id: String,
    pub path: RepoPath,
    pub title: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    pub severity: Severity,
    pub source: String,
    #[serde(default)]
    category: String,
    #[serde(default)]
    pub message: String,
    #[serde(flatten)]
    spot: CodeFingerprint,
    /// Sixteen bits of a digest of a flagged credential: enough to tell when a made-up one has been
    /// replaced by a real one, and far too few to find it from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    checksum: Option<String>,
    /// Its code has left `path`, so it may be in another file.
    #[serde(skip)]
    is_adrift: bool,
}

#[derive(Default)]
pub struct Dismissals {
    all: Vec<Dismissal>,
    /// Findings come file by file, so the last text is the one to remember.
    last_page: Mutex<Option<(Arc<Text>, Arc<NormalizedLines>)>>,
}

impl Dismissals {
    /// `code` is the code that the findings will be about.
    pub async fn within(mut all: Vec<Dismissal>, code: &Snapshot) -> Result<Self> {
        all.sort_by(|a, b| a.path.cmp(&b.path));
        let paths: Vec<_> = all.iter().map(|it| it.path.clone()).collect();
        let dismissals = Self::default();
        for (dismissal, content) in all.iter_mut().zip(code.read_all(&paths).await?) {
            dismissal.is_adrift = match content {
                Content::Text(text) => dismissal.spot.find(&dismissals.page(&text), true).is_none(),
                other => matches!(other, Content::Missing),
            };
        }
        Ok(Self { all, ..dismissals })
    }

    /// The one that surely is of this finding. A reworded finding takes the verifier to tell.
    pub fn of(&self, finding: &Finding) -> Option<&Dismissal> {
        self.all.iter().find(|dismissal| {
            dismissal.source == finding.source
                && (dismissal.path == finding.site.path || dismissal.is_adrift)
                && (dismissal.wording().repeats(FindingText::of(finding))
                    || (dismissal.message.is_empty() && dismissal.id == finding.id))
                && self.meeting(dismissal, finding) == Some(true)
                && (dismissal.checksum.is_none() || dismissal.checksum == checksum(finding))
        })
    }

    pub(super) fn on_code_of(&self, finding: &Finding) -> Vec<&Dismissal> {
        self.all.iter().filter(|it| self.meeting(it, finding).is_some()).collect()
    }

    pub(super) fn has_id(&self, id: &str) -> bool {
        self.all.iter().any(|dismissal| dismissal.id == id)
    }

    /// Those that give a reason, the most alike first.
    pub(super) fn similar_to(&self, finding: &Finding) -> Vec<&Dismissal> {
        let scored = self.all.iter().filter(|it| !it.reason.is_empty()).map(|dismissal| {
            // Nearly every finding is a bug, but any other category says something.
            let shares_kind = dismissal.category == finding.category && finding.category != "bug";
            let bonus = if shares_kind { LEAST_LIKENESS } else { 0.0 };
            (dismissal.wording().likeness(FindingText::of(finding)) + bonus, dismissal)
        });
        let mut scored: Vec<_> = scored.filter(|(score, _)| *score >= LEAST_LIKENESS).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().take(SIMILAR_SHOWN).map(|(_, dismissal)| dismissal).collect()
    }

    pub(super) fn with_digest(&self, digest: &str) -> Option<&Dismissal> {
        self.all.iter().find(|dismissal| dismissal.digest() == digest)
    }

    /// `None` if they are not on the same code, and else whether that is certain.
    fn meeting(&self, dismissal: &Dismissal, finding: &Finding) -> Option<bool> {
        let (is_home, own) = (dismissal.path == finding.site.path, finding.site.lines());
        let page = (is_home || dismissal.is_adrift).then(|| self.page(&finding.site.text))?;
        let FingerprintMatch { lines, is_certain } = dismissal.spot.find(&page, is_home)?;
        (lines == own || (lines.start < own.end && own.start < lines.end)).then_some(is_certain)
    }

    fn page(&self, text: &Arc<Text>) -> Arc<NormalizedLines> {
        let mut last = self.last_page.lock();
        last.take_if(|(known, _)| !Arc::ptr_eq(known, text));
        Arc::clone(
            &last.get_or_insert_with(|| (Arc::clone(text), Arc::new(NormalizedLines::of(text)))).1,
        )
    }
}

impl Dismissal {
    pub fn new(finding: &Finding) -> Self {
        Self {
            id: finding.id.clone(),
            path: finding.site.path.clone(),
            title: plain(&finding.title),
            reason: String::new(),
            severity: finding.severity,
            source: finding.source.clone(),
            category: finding.category.clone(),
            message: clip(&plain(&finding.message), MESSAGE_CHARACTERS).into_owned(),
            spot: CodeFingerprint::of(&finding.site),
            checksum: checksum(finding),
            is_adrift: false,
        }
    }

    pub fn with_reason(self, reason: &str) -> Self {
        Self { reason: plain(reason), ..self }
    }

    /// For where room is short. Its id then stands for its words.
    pub fn shorten(&mut self, title_characters: usize) {
        self.message.clear();
        self.title = clip(&self.title, title_characters).into_owned();
    }

    /// The finding on its code, wherever the change has put that. `None` if the code is gone.
    pub async fn revive(&self, change: &Change) -> Result<Option<Finding>> {
        let is_heir = |file: &&FileChange| file.renamed_from.as_ref() == Some(&self.path);
        let home = change.files.iter().find(is_heir).map_or(&self.path, |file| &file.path);
        let is_about_absence = change.files.iter().any(|it| it.path == *home && it.new.is_none());
        let text = change.new.without_ignored().read(home).await?.text().cloned();
        let text = text.or_else(|| is_about_absence.then(|| Arc::new(Text::new(""))));
        // The change does not know a name that the file had only in between. While the file is
        // there, the same code elsewhere is another finding's.
        let is_lost = text.is_none();
        let others = change.files.iter().filter(|_| is_lost);
        let others = others.filter_map(|file| Some((&file.path, file.new.clone()?)));
        let site =
            text.map(|text| (home, text)).into_iter().chain(others).find_map(|(path, text)| {
                let FingerprintMatch { lines, .. } =
                    self.spot.find(&NormalizedLines::of(&text), path == home)?;
                let range = match lines.clone().last() {
                    Some(last) => text.code_span(lines.start).start..text.code_span(last).end,
                    None => 0..0,
                };
                Some(Span { path: path.clone(), text, range })
            });
        Ok(site.map(|site| Finding {
            id: self.id.clone(),
            site,
            severity: self.severity,
            category: self.category.clone(),
            source: self.source.clone(),
            title: self.title.clone(),
            message: self.message.clone(),
            related: Vec::new(),
            fix: Vec::new(),
            backing: Provenance { is_carried_over: true, ..Provenance::default() },
        }))
    }

    pub(super) fn wording(&self) -> FindingText<'_> {
        FindingText { category: &self.category, title: &self.title, message: &self.message }
    }

    /// Of all that the verifier is told about it.
    pub(super) fn digest(&self) -> String {
        store::digest([self.path.as_str(), &self.id, &self.title, &self.message, &self.reason])
    }
}

fn plain(text: &str) -> String {
    one_line(&redact(text))
}

fn checksum(finding: &Finding) -> Option<String> {
    let code = finding.site.code();
    (finding.source == "check/credentials" && !code.contains(PLACEHOLDER))
        .then(|| store::digest([one_line(code).as_str()])[..4].to_owned())
}
