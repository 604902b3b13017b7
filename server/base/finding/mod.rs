//! What a review reports.

mod json;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::path::RepoPath;
use crate::text::{Position, Text, clip, one_line};
use crate::{secrets, store};

/// The `source` of a finding that no built-in check made.
pub const MODEL_SOURCE: &str = "model";
pub const ID_LENGTH: usize = 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// Empty until [`identify`] has seen the finding.
    pub id: String,
    /// An empty range stands for the whole file.
    pub site: Span,
    pub severity: Severity,
    pub category: String,
    pub source: String,
    pub title: String,
    pub message: String,
    pub related: Vec<Related>,
    /// Disjoint edits that mend the fault; empty when there is no suggestion.
    pub fix: Vec<Edit>,
    #[serde(default)]
    pub backing: Provenance,
}

/// What a model's finding rests on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Provenance {
    /// The changed file whose review led to it, which need not be the file that it is in.
    pub cause: Option<RepoPath>,
    pub rule: Option<Citation>,
    pub verification: Verification,
    pub occasion: ReviewedVersion,
    /// An earlier review of the same pull request made it.
    #[serde(default)]
    pub is_carried_over: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verification {
    #[default]
    NotWanted,
    Missing,
    Passed,
}

/// What the finder was given, which tells whether a later review could have found the same.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReviewedVersion {
    /// Digests of the cause's two texts.
    pub old: String,
    pub new: String,
    pub focus: Option<String>,
    /// The new text was only in an editor.
    pub is_unsaved: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Citation {
    /// `None` for a rule from the settings, and so is `line`.
    pub path: Option<RepoPath>,
    pub line: Option<usize>,
    pub text: String,
}

/// A piece of a file. It keeps the text it points into, so it can be found again after edits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub path: RepoPath,
    pub text: Arc<Text>,
    pub range: Range<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Related {
    pub site: Span,
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub site: Span,
    pub replacement: String,
}

/// Ordered from least to most serious.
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
    pub fn is_from_model(&self) -> bool {
        self.source == MODEL_SOURCE
    }

    /// The kind of finding, for formats that group by one name.
    pub fn rule_id(&self) -> String {
        if self.is_from_model() {
            format!("{MODEL_SOURCE}/{}", self.category)
        } else {
            self.source.clone()
        }
    }

    /// The message, and the rule that it rests on.
    pub fn explanation(&self) -> String {
        let Some(Citation { path, line, text }) = &self.backing.rule else {
            return self.message.clone();
        };
        let place = path.as_ref().map_or("the settings".to_owned(), RepoPath::to_string);
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("{}\nRule in {place}{line}: {text}", self.message)
    }

    pub fn sites(&self) -> impl Iterator<Item = &Span> {
        std::iter::once(&self.site).chain(self.related.iter().map(|related| &related.site))
    }

    pub fn sites_mut(&mut self) -> impl Iterator<Item = &mut Span> {
        let related = self.related.iter_mut().map(|related| &mut related.site);
        let edited = self.fix.iter_mut().map(|edit| &mut edit.site);
        std::iter::once(&mut self.site).chain(related).chain(edited)
    }
}

impl Span {
    pub fn whole_file(path: RepoPath, text: Arc<Text>) -> Self {
        Self { path, text, range: 0..0 }
    }

    pub fn is_whole_file(&self) -> bool {
        self.range.is_empty()
    }

    pub fn code(&self) -> &str {
        &self.text.as_str()[self.range.clone()]
    }

    pub fn positions(&self) -> (Position, Position) {
        (self.text.position(self.range.start), self.text.position(self.range.end))
    }

    pub fn lines(&self) -> Range<usize> {
        if self.is_whole_file() { 0..0 } else { self.text.lines_of(&self.range) }
    }

    /// Whether they share a line, or are both the whole of one file.
    pub fn meets(&self, other: &Self) -> bool {
        let (own, others) = (self.lines(), other.lines());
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

    /// `path:line`, or only the path for a whole file.
    pub fn location(&self) -> String {
        if self.is_whole_file() {
            return self.path.to_string();
        }
        format!("{}:{}", self.path, self.text.line_of(self.range.start) + 1)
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
        let (mut above, mut counted) = (HashMap::<&str, usize>::new(), 0);
        let mut ranks = HashMap::<String, usize>::new();
        for finding in file {
            let site = &finding.site;
            let lines = site.lines();
            for line in counted..lines.start {
                *above.entry(text.line(line).trim()).or_default() += 1;
            }
            counted = counted.max(lines.start);
            let twins = above.get(text.line(lines.start).trim()).copied().unwrap_or_default();
            let code = one_line(&text.as_str()[text.span(lines)]);
            let place =
                store::digest([site.path.as_str(), &finding.source, &code, &twins.to_string()]);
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
    pub fn finding(&mut self, finding: &Finding) -> Finding {
        let mut finding = finding.clone();
        for site in finding.sites_mut() {
            let view = self
                .0
                .entry(site.path.clone())
                .or_insert_with(|| secrets::Redacted::of(&site.text));
            (site.range, site.text) = (view.to_redacted(&site.range), Arc::clone(&view.text));
        }
        finding
    }
}

pub fn sort(findings: &mut [Finding]) {
    findings.sort_by(|a, b| {
        let place = |finding: &Finding| (finding.site.range.start, finding.site.range.end);
        (&a.site.path, place(a), b.severity).cmp(&(&b.site.path, place(b), a.severity))
    });
}
