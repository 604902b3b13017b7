//! The hidden last line of a posted review: what has been reviewed, and what is still open.

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use miniz_oxide::{deflate, inflate};
use serde::{Deserialize, Serialize};

use crate::base::path::RepoPath;
use crate::review::dismissals::Dismissal;
use crate::services::forge::markdown;

pub const TAG: &str = "review ";
const VERSION: &str = "v1 ";
const LARGEST_BYTES: usize = markdown::BODY_BYTES / 2;
const UNPACKED_BYTES: usize = 16 << 20;
/// Tried in turn until the findings fit.
const TITLE_CHARACTERS: [usize; 3] = [200, 40, 0];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Marker {
    pub pull: u64,
    /// `None` until a model has reviewed all of it.
    pub reviewed: Option<Reviewed>,
    /// Those that are open or dismissed, the gravest first.
    pub findings: Vec<Reported>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Reviewed {
    pub head: String,
    pub base_branch: String,
    pub merge_base: String,
    /// A digest of those that decide what is found.
    pub settings: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Reported {
    pub finding: Dismissal,
    /// The files that it rests on, and a digest of what they held.
    pub files: Vec<RepoPath>,
    pub stamp: String,
}

impl Marker {
    /// `content` is what follows [`TAG`].
    pub fn read(content: &str, pull: u64) -> Result<Self> {
        let packed =
            content.strip_prefix(VERSION).context("a later version of secondlook wrote it")?;
        let json =
            inflate::decompress_to_vec_zlib_with_limit(&BASE64.decode(packed)?, UNPACKED_BYTES);
        let marker: Self = serde_json::from_slice(&json.map_err(|_| anyhow!("it is damaged"))?)?;
        let is_commit = |it: &Reviewed| it.head.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(
            marker.pull == pull && marker.reviewed.iter().all(is_commit),
            "it is for another one"
        );
        Ok(marker)
    }

    /// Words go first when room is short. If findings have to go too, it claims no review, so that
    /// the next one finds them again.
    pub fn line(mut self) -> Result<String> {
        self.findings.sort_by_key(|it| std::cmp::Reverse(it.finding.severity));
        let mut titles = TITLE_CHARACTERS.into_iter();
        loop {
            let packed =
                BASE64.encode(deflate::compress_to_vec_zlib(&serde_json::to_vec(&self)?, 9));
            if packed.len() <= LARGEST_BYTES {
                return Ok(markdown::hidden(&format!("{TAG}{VERSION}{packed}")));
            }
            if let Some(characters) = titles.next() {
                self.findings.iter_mut().for_each(|it| it.finding.shorten(characters));
            } else {
                self.reviewed = None;
                self.findings.truncate(self.findings.len() * 3 / 4);
            }
        }
    }
}
