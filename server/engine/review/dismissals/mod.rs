//! Findings that a person has rejected, and how they are known again.
//!
//! A [`RecordedFinding`] keeps a finding's words and a fingerprint of its code, so it still applies when
//! the code moves. [`Dismissals`] holds those of one review, and [`Dismissals::of`] finds the one
//! that surely hides a finding; the verifier decides the less clear cases. [`parse`], [`add`] and
//! [`remove`] work on the text of a file of dismissals, and do not know where it is kept.
//! `storage.rs` does: [`dismiss`] and [`undo`] change the files themselves.

mod file;
mod fingerprint;
mod storage;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub use self::file::{add, parse, remove};
use self::fingerprint::{CodeFingerprint, FingerprintMatch, NormalizedLines};
pub use self::storage::{DismissalScope, dismiss, earlier, list, notes_on_agents, resolve, undo};
pub(crate) use self::storage::{PRIVATE_FILE, load, load_with, note_on_uncounted, undismissed};
use super::finding_text::{FindingText, MESSAGE_CHARACTERS, Stems, cosine};
use base::finding::{Finding, Provenance, Severity, Source, Span};
use base::path::RepoPath;
use base::secrets::{PLACEHOLDER, redact};
use base::store;
use base::text::{Text, clip, one_line};
use repo::{Change, Content, FileChange, Snapshot};

const SIMILAR_SHOWN: usize = 5;
const LEAST_LIKENESS: f64 = 0.2;

/// A finding that is known by its code and not by its place: a dismissal, or an open finding in a
/// pull request's marker.
///
/// The fields are those of the stored format, in the order that suits a reader of its diff.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedFinding {
    /// The finding's id.
    pub id: String,
    /// The file that the finding was in.
    pub path: RepoPath,
    /// The finding's title.
    pub title: String,
    /// Why it was dismissed. Empty if it was not, or if no reason was given.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The finding's severity.
    pub severity: Severity,
    /// What reported the finding: the model, a check or an analyzer.
    pub source: Source,
    #[serde(default)]
    category: String,
    /// The start of the finding's message.
    #[serde(default)]
    pub message: String,
    #[serde(flatten)]
    fingerprint: CodeFingerprint,
    /// Sixteen bits of a digest of a flagged credential: enough to tell when a made-up one has been
    /// replaced by a real one, and far too few to find it from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    checksum: Option<String>,
}

/// The dismissals that apply to one version of the code.
#[derive(Default)]
pub struct Dismissals {
    /// In the order of their paths.
    all: Vec<RecordedFinding>,
    /// The indexes of those whose code has left its file, by the start of that code.
    homeless: HashMap<Option<u32>, Vec<usize>>,
    /// Where they are in the last text that was asked about. Findings come file by file, so one is
    /// enough.
    last_placed: Mutex<Option<Arc<Placed>>>,
    /// The stems of each one's words, once a verifier needs them.
    stems: OnceLock<Vec<Stems>>,
}

/// Where the dismissals are in one text.
struct Placed {
    path: RepoPath,
    text: Arc<Text>,
    /// For each line, or `None` for the whole file, the indexes of the dismissals on it, each with
    /// whether that is certain.
    by_line: BTreeMap<Option<usize>, Vec<(usize, bool)>>,
}

impl Dismissals {
    /// Prepares dismissals for findings in `code`, and notes which have lost their code.
    pub async fn for_code(mut all: Vec<RecordedFinding>, code: &Snapshot) -> Result<Self> {
        all.sort_by(|a, b| a.path.cmp(&b.path));
        let files = || all.chunk_by(|a, b| a.path == b.path);
        let paths: Vec<_> = files().map(|file| file[0].path.clone()).collect();
        let mut homeless = HashMap::<_, Vec<_>>::new();
        let mut indexes = 0..;
        for (file, content) in files().zip(code.read_all(&paths).await?) {
            let normalized = content.text().map(NormalizedLines::of);
            for (RecordedFinding { fingerprint, .. }, index) in file.iter().zip(&mut indexes) {
                let has_left = match &normalized {
                    Some(normalized) => fingerprint.find(normalized, true).is_none(),
                    None => matches!(content, Content::Missing),
                };
                if has_left {
                    homeless.entry(fingerprint.start()).or_default().push(index);
                }
            }
        }
        Ok(Self { all, homeless, ..Self::default() })
    }

    /// The dismissal that surely is of this finding. A reworded finding takes the verifier to tell.
    pub fn of(&self, finding: &Finding) -> Option<&RecordedFinding> {
        let certain = self.on_lines_of(&finding.site).filter(|(_, is_certain)| *is_certain);
        certain.map(|(dismissal, _)| dismissal).find(|dismissal| {
            dismissal.source == finding.source
                && (dismissal.text().repeats(FindingText::of(finding))
                    || (dismissal.message.is_empty() && dismissal.id == finding.id))
                && (dismissal.checksum.is_none() || dismissal.checksum == checksum(finding))
        })
    }

    /// The dismissals on the same code as the finding, whatever they say.
    pub(super) fn on_code_of(&self, finding: &Finding) -> Vec<&RecordedFinding> {
        self.on_lines_of(&finding.site).map(|(dismissal, _)| dismissal).collect()
    }

    /// Whether a dismissal has this id.
    pub(super) fn has_id(&self, id: &str) -> bool {
        self.all.iter().any(|dismissal| dismissal.id == id)
    }

    /// A few dismissals that read like the finding and give a reason, the most alike first.
    pub(super) fn similar_to(&self, finding: &Finding) -> Vec<&RecordedFinding> {
        let all =
            self.stems.get_or_init(|| self.all.iter().map(|one| one.text().stems()).collect());
        let own = FindingText::of(finding).stems();
        let reasoned =
            self.all.iter().zip(all).filter(|(dismissal, _)| !dismissal.reason.is_empty());
        let scored = reasoned.map(|(dismissal, stems)| {
            // Nearly every finding is a bug, but any other category says something.
            let shares_kind = dismissal.category == finding.category && finding.category != "bug";
            let bonus = if shares_kind { LEAST_LIKENESS } else { 0.0 };
            (cosine(stems, &own) + bonus, dismissal)
        });
        let mut scored: Vec<_> = scored.filter(|(score, _)| *score >= LEAST_LIKENESS).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().take(SIMILAR_SHOWN).map(|(_, dismissal)| dismissal).collect()
    }

    /// The dismissal that has this digest.
    pub(super) fn with_digest(&self, digest: &str) -> Option<&RecordedFinding> {
        self.all.iter().find(|dismissal| dismissal.digest() == digest)
    }

    /// The dismissals on a span's lines, in order, each with whether that is certain.
    fn on_lines_of(&self, site: &Span) -> impl Iterator<Item = (&RecordedFinding, bool)> + use<'_> {
        let placed = self.placed_in(site);
        let keys = line_keys(site.lines());
        let found: BTreeSet<_> =
            keys.filter_map(|line| placed.by_line.get(&line)).flatten().copied().collect();
        found.into_iter().map(|(index, is_certain)| (&self.all[index], is_certain))
    }

    fn placed_in(&self, Span { path, text, .. }: &Span) -> Arc<Placed> {
        let mut last = self.last_placed.lock();
        last.take_if(|known| known.path != *path || !Arc::ptr_eq(&known.text, text));
        Arc::clone(last.get_or_insert_with(|| {
            let by_line = self.by_line(path, text);
            Arc::new(Placed { path: path.clone(), text: Arc::clone(text), by_line })
        }))
    }

    fn by_line(
        &self,
        path: &RepoPath,
        text: &Arc<Text>,
    ) -> BTreeMap<Option<usize>, Vec<(usize, bool)>> {
        let own = self.all.partition_point(|dismissal| dismissal.path < *path)
            ..self.all.partition_point(|dismissal| dismissal.path <= *path);
        let mut by_line = BTreeMap::<_, Vec<_>>::new();
        if own.is_empty() && self.homeless.is_empty() {
            return by_line;
        }
        let normalized = NormalizedLines::of(text);
        let starts = normalized.starts().map(Some).chain([None]);
        let strays = starts.filter_map(|start| self.homeless.get(&start)).flatten().copied();
        for index in strays.filter(|index| !own.contains(index)).chain(own.clone()) {
            let found = self.all[index].fingerprint.find(&normalized, own.contains(&index));
            let Some(FingerprintMatch { lines, is_certain }) = found else { continue };
            for line in line_keys(lines) {
                by_line.entry(line).or_default().push((index, is_certain));
            }
        }
        by_line
    }
}

/// Each of the lines or, if there are none, `None` for the whole file.
fn line_keys(lines: Range<usize>) -> impl Iterator<Item = Option<usize>> {
    lines.is_empty().then_some(None).into_iter().chain(lines.map(Some))
}

impl RecordedFinding {
    /// The dismissal of a finding, with no reason yet.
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
            fingerprint: CodeFingerprint::of(&finding.site),
            checksum: checksum(finding),
        }
    }

    /// Sets the reason, redacted and on one line.
    pub fn with_reason(self, reason: &str) -> Self {
        Self { reason: plain(reason), ..self }
    }

    /// Drops the message and clips the title, for where room is short. Its id then stands for its
    /// words.
    pub fn shorten(&mut self, title_characters: usize) {
        self.message.clear();
        self.title = clip(&self.title, title_characters).into_owned();
    }

    /// The finding on its code, wherever the change has put that. `None` if the code is gone.
    pub async fn to_finding(&self, change: &Change) -> Result<Option<Finding>> {
        let is_renamed = |file: &&FileChange| file.renamed_from.as_ref() == Some(&self.path);
        let home = change.files.iter().find(is_renamed).map_or(&self.path, |file| &file.path);
        let is_about_absence =
            change.files.iter().any(|file| file.path == *home && file.new.is_none());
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
                    self.fingerprint.find(&NormalizedLines::of(&text), path == home)?;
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
            provenance: Provenance { is_carried_over: true, ..Provenance::default() },
        }))
    }

    /// Its words, for comparing it with a finding.
    pub(super) fn text(&self) -> FindingText<'_> {
        FindingText { category: &self.category, title: &self.title, message: &self.message }
    }

    /// A digest of all that the verifier is told about it.
    pub(super) fn digest(&self) -> String {
        store::digest([self.path.as_str(), &self.id, &self.title, &self.message, &self.reason])
    }
}

fn plain(text: &str) -> String {
    one_line(&redact(text))
}

fn checksum(finding: &Finding) -> Option<String> {
    let code = finding.site.code();
    (finding.source.is_check_named("credentials") && !code.contains(PLACEHOLDER))
        .then(|| store::digest([one_line(code).as_str()])[..4].to_owned())
}
