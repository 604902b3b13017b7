//! What a review reports: a [`Finding`] at a [`Span`] of a file, perhaps with [`Edit`]s that fix
//! it.
//!
//! A finding keeps the text that it was made on. Its place in today's text is worked out from a
//! diff, not from a stream of edits. Undo, reloading and changes on disk therefore need no special
//! handling, and the command line shares that code with the editors.
//!
//! [`identify`] gives findings ids that survive edits elsewhere, and [`Redactor`] hides credentials
//! in the texts that they keep.

mod json;
mod notebook;
mod proof;
mod source;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::proof::{Proof, ProofSection, ProofStatus, ProofTest};
pub use self::source::Source;
use crate::path::RepoPath;
use crate::text::{Position, Text, clip, one_line};
use crate::{secrets, store};

/// The number of characters in a finding's id.
pub const ID_LENGTH: usize = 10;

/// One problem in the code, from a model, a built-in check or an analyzer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// A short id that stays the same while the flagged lines do. Empty until [`identify`] has seen
    /// the finding.
    pub id: String,
    /// The code that is flagged. An empty range stands for the whole file.
    pub site: Span,
    /// How serious it is.
    pub severity: Severity,
    /// The kind of problem, such as `bug`.
    pub category: String,
    /// What made it.
    pub source: Source,
    /// The problem in one line.
    pub title: String,
    /// The explanation of the problem.
    pub message: String,
    /// Other places that help to understand it.
    pub related: Vec<Related>,
    /// Disjoint edits that mend the fault; empty when there is no suggestion.
    pub fix: Vec<Edit>,
    /// Where it came from, if a model made it.
    #[serde(default, rename = "backing")]
    pub provenance: Provenance,
}

/// How a model's finding came about: the file reviewed, the rule cited, and whether it was
/// verified and proven.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Provenance {
    /// The changed file whose review led to it, which need not be the file that it is in.
    pub cause: Option<RepoPath>,
    /// The project's rule that the code breaks, if the finding cites one.
    pub rule: Option<Citation>,
    /// Whether the verifier confirmed it.
    pub verification: Verification,
    /// The version of the cause that was reviewed.
    #[serde(rename = "occasion")]
    pub reviewed_version: ReviewedVersion,
    /// An earlier review of the same pull request made it.
    #[serde(default)]
    pub is_carried_over: bool,
    /// What came of trying to show it with a test, if that was tried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Box<Proof>>,
}

/// Whether the verifier has confirmed a finding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verification {
    /// No verification was called for.
    #[default]
    NotWanted,
    /// It should have been verified, and was not.
    Missing,
    /// The verifier kept it.
    Passed,
}

/// What the finder was given, which tells whether a later review could have found the same.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReviewedVersion {
    /// The commit or tree that the change starts from. Empty if that is not known.
    #[serde(default)]
    pub base: String,
    /// The digest of the cause's text before the change.
    pub old: String,
    /// The digest of its text after the change.
    pub new: String,
    /// What the review was asked to concentrate on, if anything.
    pub focus: Option<String>,
    /// The digest of the intent, for a finding that comes of comparing the change with one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intent: Option<String>,
    /// The new text was only in an editor.
    pub is_unsaved: bool,
}

/// A quotation of one of the project's review rules.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Citation {
    /// The file that states the rule. `None` for a rule from the settings, and so is `line`.
    pub path: Option<RepoPath>,
    /// The rule's line in that file.
    pub line: Option<usize>,
    /// The words of the rule.
    pub text: String,
}

/// A piece of a file. It keeps the text it points into, so it can be found again after edits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    /// The file's path.
    pub path: RepoPath,
    /// The whole file as it was when the span was made.
    pub text: Arc<Text>,
    /// The bytes in `text`. An empty range stands for the whole file.
    pub range: Range<usize>,
}

/// A further place that a finding refers to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Related {
    /// The code there.
    pub site: Span,
    /// What it has to do with the finding.
    pub message: String,
}

/// One replacement of a suggested fix.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    /// The code to replace.
    pub site: Span,
    /// The text to put in its place.
    pub replacement: String,
}

// How serious a finding is.
/// Ordered from least to most serious.
#[allow(missing_docs, reason = "a comment here would be published in the schema")]
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Suggestion,
    Warning,
    Critical,
}

impl Severity {
    /// The name in lower case, as settings and reports spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Suggestion => "suggestion",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }
}

impl std::str::FromStr for Severity {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        [Self::Critical, Self::Warning, Self::Suggestion]
            .into_iter()
            .find(|severity| severity.name().eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| format!("`{name}` is not critical, warning or suggestion"))
    }
}

impl Finding {
    /// Whether a model made it, and not a check or an analyzer.
    pub fn is_from_model(&self) -> bool {
        self.source == Source::Model
    }

    /// The kind of finding, for formats that group by one name.
    pub fn rule_id(&self) -> String {
        if self.is_from_model() {
            format!("{}/{}", self.source, self.category)
        } else {
            self.source.to_string()
        }
    }

    /// The message, and the rule that it rests on.
    pub fn explanation(&self) -> String {
        let Some(Citation { path, line, text }) = &self.provenance.rule else {
            return self.message.clone();
        };
        let place = path.as_ref().map_or("the settings".to_owned(), RepoPath::to_string);
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("{}\nRule in {place}{line}: {text}", self.message)
    }

    /// The flagged span and the related ones, without those of the fix.
    pub fn sites(&self) -> impl Iterator<Item = &Span> {
        std::iter::once(&self.site).chain(self.related.iter().map(|related| &related.site))
    }

    /// Every span of the finding, those of the fix included.
    pub fn sites_mut(&mut self) -> impl Iterator<Item = &mut Span> {
        let related = self.related.iter_mut().map(|related| &mut related.site);
        let edited = self.fix.iter_mut().map(|edit| &mut edit.site);
        std::iter::once(&mut self.site).chain(related).chain(edited)
    }
}

impl Span {
    /// A span that stands for the file as a whole.
    pub fn whole_file(path: RepoPath, text: Arc<Text>) -> Self {
        Self { path, text, range: 0..0 }
    }

    /// Whether it stands for the file as a whole, which an empty range does.
    pub fn is_whole_file(&self) -> bool {
        self.range.is_empty()
    }

    /// The text in the range.
    pub fn code(&self) -> &str {
        &self.text.as_str()[self.range.clone()]
    }

    /// The line and column of its start and of its end, in the file as it is stored.
    pub fn positions(&self) -> (Position, Position) {
        let Self { text, range, .. } = self.stored();
        (text.position(range.start), text.position(range.end))
    }

    /// The lines that it touches, from 0; none for a whole file.
    pub fn lines(&self) -> Range<usize> {
        if self.is_whole_file() { 0..0 } else { self.text.lines_of(&self.range) }
    }

    /// Whether two spans share a line, or are both the whole of one file.
    pub fn meets(&self, other: &Self) -> bool {
        let own = self.lines();
        let others = other.lines();
        self.path == other.path
            && (own == others || (own.start < others.end && others.start < own.end))
    }

    /// The same place in the text with its credentials hidden.
    pub fn redacted(&self) -> Self {
        let view = secrets::Redacted::of(&self.text);
        Self { path: self.path.clone(), range: view.to_redacted(&self.range), text: view.text }
    }

    /// `path:line: code`, as a model may see it.
    pub fn preview(&self) -> String {
        const CHARACTERS: usize = 160;
        let code = secrets::redact(self.text.line(self.text.line_of(self.range.start)).trim());
        format!("{}: {}", self.location(), clip(&code, CHARACTERS))
    }

    /// `path:line`, or only the path for a whole file. In a notebook, `path:cell N:line`.
    pub fn location(&self) -> String {
        if self.is_whole_file() {
            return self.path.to_string();
        }
        match self.cell_and_line() {
            Some((cell, line)) => format!("{}:cell {cell}:{line}", self.path),
            None => format!("{}:{}", self.path, self.text.line_of(self.range.start) + 1),
        }
    }
}

/// Sorts findings into reading order and gives each an id that depends on the flagged lines, not
/// on their numbers, their spacing or the finding's wording.
pub fn identify(findings: &mut [Finding]) {
    sort(findings);
    for file in findings.chunk_by_mut(|a, b| a.site.path == b.site.path) {
        // An id must not let anyone test guesses of a password.
        let text = secrets::Redacted::of(&file[0].site.text).text;
        // How often each line of code has occurred above, and each place has been flagged.
        let mut above = HashMap::<&str, usize>::new();
        let mut counted = 0;
        let mut ranks = HashMap::<String, usize>::new();
        for finding in file {
            let span = &finding.site;
            let lines = span.lines();
            for line in counted..lines.start {
                *above.entry(text.line(line).trim()).or_default() += 1;
            }
            counted = counted.max(lines.start);
            let repeats = above.get(text.line(lines.start).trim()).copied().unwrap_or_default();
            let code = one_line(&text.as_str()[text.span(lines)]);
            let place = store::digest([
                span.path.as_str(),
                &finding.source.to_string(),
                &code,
                &repeats.to_string(),
            ]);
            let rank = ranks.entry(place.clone()).or_default();
            finding.id = store::digest([place.as_str(), &rank.to_string()]);
            finding.id.truncate(ID_LENGTH);
            *rank += 1;
        }
    }
}

/// Points the findings of one review into texts whose credentials are hidden.
#[derive(Default)]
pub struct Redactor(HashMap<RepoPath, secrets::Redacted>);

impl Redactor {
    /// A copy of the finding whose spans point into redacted texts.
    pub fn finding(&mut self, finding: &Finding) -> Finding {
        let mut finding = finding.clone();
        for span in finding.sites_mut() {
            let view = self
                .0
                .entry(span.path.clone())
                .or_insert_with(|| secrets::Redacted::of(&span.text));
            span.range = view.to_redacted(&span.range);
            span.text = Arc::clone(&view.text);
        }
        finding
    }
}

/// The order in which to deal with findings: those that a test shows, then the more serious, then
/// by their place.
pub fn by_gravity(a: &Finding, b: &Finding) -> std::cmp::Ordering {
    let gravity = |finding: &Finding| (finding.is_proven(), finding.severity);
    let by_place = || (&a.site.path, a.site.range.start).cmp(&(&b.site.path, b.site.range.start));
    gravity(b).cmp(&gravity(a)).then_with(by_place)
}

/// Sorts findings by path, then by position, then with the most serious first.
pub fn sort(findings: &mut [Finding]) {
    findings.sort_by(|a, b| {
        let place = |finding: &Finding| (finding.site.range.start, finding.site.range.end);
        (&a.site.path, place(a), b.severity).cmp(&(&b.site.path, place(b), a.severity))
    });
}
