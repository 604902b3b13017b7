//! The test that shows a finding to be true, and what happened when it was run.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Finding;
use crate::path::RepoPath;

/// The result of trying to show a finding with a test.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Proof {
    /// What the runs of the test showed.
    pub status: ProofStatus,
    /// The test, if one was written.
    pub test: Option<ProofTest>,
    /// The shell line that runs the test from the repository's root, once it is saved there.
    pub command: Option<String>,
    /// A few lines on how the test ended on the change.
    pub output: String,
    /// Why it is inconclusive, if it is.
    pub reason: Option<String>,
    /// Why the verifier would have dropped the finding, had the review not been a gate.
    pub objection: Option<String>,
}

/// A test that is not part of the project.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProofTest {
    /// Where it goes.
    pub path: RepoPath,
    /// Its source.
    pub content: String,
}

/// One part of a proof, as it is shown.
pub struct ProofSection<'a> {
    /// The words that introduce it.
    pub heading: String,
    /// The name of its language, for a code block.
    pub language: String,
    /// Its text, which is to be shown as it is.
    pub body: &'a str,
}

/// What the runs of a test on both sides of a change showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProofStatus {
    /// It passes on the base, and fails on the change.
    Proven,
    /// It fails on the change, in code that the base lacks.
    Reproduced,
    /// It passes on the change.
    NotReproduced,
    /// They showed nothing, or there was no test to run.
    #[default]
    Inconclusive,
}

impl ProofStatus {
    /// Every status, the most telling first.
    pub const ALL: [Self; 4] =
        [Self::Proven, Self::Reproduced, Self::NotReproduced, Self::Inconclusive];

    /// The status in words, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Proven => "proven",
            Self::Reproduced => "reproduced",
            Self::NotReproduced => "not reproduced",
            Self::Inconclusive => "inconclusive",
        }
    }

    /// Whether the test shows the fault.
    pub fn shows_fault(self) -> bool {
        matches!(self, Self::Proven | Self::Reproduced)
    }
}

impl Proof {
    /// A proof that shows nothing, for this reason.
    pub fn inconclusive(reason: &str) -> Self {
        Self { reason: Some(reason.trim_end_matches('.').to_owned()), ..Self::default() }
    }

    /// The test, if it shows the fault.
    pub fn failing_test(&self) -> Option<&ProofTest> {
        self.test.as_ref().filter(|_| self.status.shows_fault())
    }

    /// What was shown, in a sentence or two.
    pub fn summary(&self) -> String {
        let result = match self.status {
            ProofStatus::Proven => "Proven: a test passes before the change, and fails after it",
            ProofStatus::Reproduced => "Reproduced: a test fails in code that the change adds",
            ProofStatus::NotReproduced => "Not reproduced: a test that was written for it passes",
            ProofStatus::Inconclusive => "The proof is inconclusive",
        };
        let reason = self.reason.as_ref().map(|reason| format!(": {reason}"));
        let objection = self.objection.as_ref().map(|objection| format!(" {objection}"));
        format!("{result}{}.{}", reason.unwrap_or_default(), objection.unwrap_or_default())
    }

    /// For a test that shows the fault: the test, its failure and its command.
    pub fn sections(&self) -> Vec<ProofSection<'_>> {
        let Some(ProofTest { path, content }) = self.failing_test() else { return Vec::new() };
        let command = self.command.as_deref().unwrap_or_default();
        let language = path.extension().replace(|letter: char| !letter.is_ascii_alphanumeric(), "");
        let sections = [
            (format!("The test, for {path}:"), language, content.trim_end()),
            ("Its failure:".to_owned(), "text".to_owned(), &self.output),
            ("To repeat it, add the test and run:".to_owned(), "sh".to_owned(), command),
        ];
        sections.map(|(heading, language, body)| ProofSection { heading, language, body }).into()
    }

    /// The summary and the sections, as plain text.
    pub fn text(&self) -> String {
        let mut text = self.summary();
        for ProofSection { heading, body, .. } in self.sections() {
            text += &format!("\n{heading}");
            text.extend(
                body.lines().map(|line| format!("\n    {line}").trim_end_matches(' ').to_owned()),
            );
        }
        text
    }

    /// The proof as JSON for reports and tools.
    pub fn to_json(&self) -> Value {
        json!({
            "status": self.status,
            "path": self.test.as_ref().map(|test| &test.path),
            "content": self.test.as_ref().map(|test| &test.content),
            "command": self.command,
            "output": self.output,
            "reason": self.reason,
            "objection": self.objection,
        })
    }
}

impl Finding {
    /// What came of trying to prove it, if that was tried.
    pub fn proof(&self) -> Option<&Proof> {
        self.provenance.proof.as_deref()
    }

    /// Its proof, if a test shows the fault.
    pub fn failing_proof(&self) -> Option<&Proof> {
        self.proof().filter(|proof| proof.status.shows_fault())
    }

    /// Whether a test shows the fault.
    pub fn is_proven(&self) -> bool {
        self.failing_proof().is_some()
    }

    /// Its proof as plain text, to follow its explanation. Empty if it has none.
    pub fn proof_paragraph(&self) -> String {
        self.proof().map(|proof| format!("\n{}", proof.text())).unwrap_or_default()
    }

    /// Takes over the proof of a proven finding among `earlier` that reports the same fault in the
    /// same change, unless it has one of its own.
    pub fn inherit_proof(&mut self, earlier: &[Self]) {
        let now = &self.provenance.reviewed_version;
        let is_same = |other: &&Self| {
            let then = &other.provenance.reviewed_version;
            other.is_proven()
                && (&self.id, &self.title) == (&other.id, &other.title)
                && (&now.old, &now.new) == (&then.old, &then.new)
        };
        let inherited = earlier.iter().find(is_same).and_then(|same| same.provenance.proof.clone());
        self.provenance.proof = self.provenance.proof.take().or(inherited);
    }
}
