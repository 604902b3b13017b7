//! The hidden last line of a posted review: what has been reviewed, and what is still open.

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use miniz_oxide::{deflate, inflate};
use serde::{Deserialize, Serialize};

use crate::review::dismissals::RecordedFinding;
use base::finding::ProofTest;
use base::path::RepoPath;
use forge::markdown;

/// The start of a marker's hidden line, before its version.
pub const TAG: &str = "review ";
const VERSION: &str = "v1 ";
const LARGEST_BYTES: usize = markdown::BODY_BYTES / 2;
const UNPACKED_BYTES: usize = 16 << 20;
/// The lengths to cut titles to, tried in turn until the findings fit.
const TITLE_CHARACTERS: [usize; 3] = [200, 40, 0];

/// The state that one review of a pull request leaves for the next.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Marker {
    /// The number of the pull request.
    pub pull: u64,
    /// What was last reviewed in full. `None` until a model has reviewed all of the change.
    pub reviewed: Option<ReviewedCommit>,
    /// The findings that are open or dismissed, the gravest first.
    pub findings: Vec<MarkerFinding>,
}

/// The state of a pull request that a model has reviewed in full.
#[derive(Clone, Serialize, Deserialize)]
pub struct ReviewedCommit {
    /// The id of its head commit.
    pub head: String,
    /// The branch that it was to be merged into.
    pub base_branch: String,
    /// The commit at which it left that branch.
    pub merge_base: String,
    /// A digest of the settings that decide what is found.
    pub settings: String,
}

/// A finding as a marker stores it.
#[derive(Clone, Serialize, Deserialize)]
pub struct MarkerFinding {
    /// The finding, in a form that can be located again after edits. It need not be dismissed.
    pub finding: RecordedFinding,
    /// The files that it rests on.
    pub files: Vec<RepoPath>,
    /// A digest of what those files held. Empty if the finding has yet to be verified.
    pub stamp: String,
    /// The test that last showed it, which the next review runs before it has another written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<ProofTest>,
}

impl Marker {
    /// Unpacks the marker of pull request number `pull`. `content` is what follows [`TAG`].
    pub fn read(content: &str, pull: u64) -> Result<Self> {
        let packed =
            content.strip_prefix(VERSION).context("a later version of secondlook wrote it")?;
        let json =
            inflate::decompress_to_vec_zlib_with_limit(&BASE64.decode(packed)?, UNPACKED_BYTES);
        let marker: Self = serde_json::from_slice(&json.map_err(|_| anyhow!("it is damaged"))?)?;
        let is_commit =
            |reviewed: &ReviewedCommit| reviewed.head.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(
            marker.pull == pull && marker.reviewed.iter().all(is_commit),
            "it is for another one"
        );
        Ok(marker)
    }

    /// Packs the marker into a hidden line of Markdown. Tests and words go first when room is short. If
    /// findings have to go too, it claims no review, so that the next one finds them again.
    pub fn line(mut self) -> Result<String> {
        self.findings.sort_by_key(|reported| std::cmp::Reverse(reported.finding.severity));
        let mut titles = TITLE_CHARACTERS.into_iter();
        loop {
            let packed =
                BASE64.encode(deflate::compress_to_vec_zlib(&serde_json::to_vec(&self)?, 9));
            if packed.len() <= LARGEST_BYTES {
                return Ok(markdown::hidden(&format!("{TAG}{VERSION}{packed}")));
            }
            if self.findings.iter().any(|reported| reported.test.is_some()) {
                self.findings.iter_mut().for_each(|reported| reported.test = None);
            } else if let Some(characters) = titles.next() {
                self.findings.iter_mut().for_each(|reported| reported.finding.shorten(characters));
            } else {
                self.reviewed = None;
                self.findings.truncate(self.findings.len() * 3 / 4);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Pull requests hold such markers for good, so this must always be read.
    const FIRST_VERSION: &str = "v1 \
        eNo9j91qwzAMhV8l+GqDUOakP1vYC+x+dyUbsqOmZo5tbKWlhLz7pJbtxsLfOTqSFpVm71V3qFXGi8MrDqpb1BmB\
        qwKjG1UrAwW/TYZgzwwncIHhhHlkyhIzO7RbZgWJXBgLEzzt9mqt1cmF4YGOy99HJjjJf9FNu93tD69v3JyAJN5C\
        pk26MSBHXsI/Y6x8vN7zL5gd3cTG1VnwQuOcrRinOKAAC4RjzGIz83jftRQYxfJBVflxqVQx4Eas3MI4I805VGWe\
        nlJ2FstRd/0z6wEhs/6loTHVu7yPozzKRf/L9rwFwZTkJtCmse2g1n79Bejibow=";

    #[test]
    fn the_first_version_is_read_whole() {
        let expected = serde_json::json!({
            "pull": 7,
            "reviewed": {"head": "ab12", "base_branch": "main", "merge_base": "cd34", "settings": "ef56"},
            "findings": [{"files": ["cart.py"], "stamp": "0a1b2c3d", "finding": {
                "id": "0123456789", "path": "cart.py", "title": "Too low", "severity": "critical",
                "source": "model", "category": "bug", "message": "It skips one.",
                "code": "return sum(prices[1:])", "near": "^1a2b <1a2b",
            }}],
        });
        assert_eq!(serde_json::json!(Marker::read(FIRST_VERSION, 7).unwrap()), expected);
        assert!(Marker::read(FIRST_VERSION, 8).is_err());
        assert!(Marker::read(&FIRST_VERSION[..103], 7).is_err());
    }

    #[test]
    fn a_marker_that_cannot_hold_every_finding_claims_no_review() {
        let mut marker = Marker::read(FIRST_VERSION, 7).unwrap();
        let gravest = marker.findings.pop().unwrap();
        marker.findings.extend((0..1_000).map(|number: u32| {
            let mut mild = gravest.clone();
            mild.finding.id = base::store::digest([number.to_string().as_str()]);
            mild.finding.severity = base::finding::Severity::Suggestion;
            mild
        }));
        marker.findings.push(gravest);
        let line = marker.line().unwrap();
        let content = markdown::hidden_in(&line).unwrap().strip_prefix(TAG).unwrap();
        let read = Marker::read(content, 7).unwrap();
        assert!(line.len() < markdown::BODY_BYTES && read.reviewed.is_none());
        assert_eq!(read.findings[0].finding.id, "0123456789");
    }
}
