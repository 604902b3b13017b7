//! A changed file that is not reviewed, and why.

use serde::Serialize;

use crate::Content;
use base::path::RepoPath;

#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    pub path: RepoPath,
    pub reason: SkipReason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    Binary,
    Deleted,
    Empty,
    EncodingOnly,
    Excluded,
    Generated,
    Lfs,
    LineEndingsOnly,
    LockFile,
    Minified,
    ModeOnly,
    Protected,
    Submodule,
    Symlink,
    TooLarge,
    Unmerged,
    Unreadable,
    Vendored,
    ReviewFailed,
}

impl Skipped {
    pub fn new(path: RepoPath, reason: SkipReason) -> Self {
        Self { path, reason, detail: None }
    }

    pub fn because(self, detail: impl std::fmt::Display) -> Self {
        Self { detail: Some(base::secrets::redact(&detail.to_string())), ..self }
    }

    pub(crate) fn for_content(path: &RepoPath, content: &Content, was_text: bool) -> Option<Self> {
        let skip = |reason| Self::new(path.clone(), reason);
        Some(match content {
            Content::Text(_) | Content::Missing => return None,
            // One NUL in a comment must not carry source past a gate.
            Content::Binary if was_text || path.is_source() => {
                skip(SkipReason::Unreadable).because("it should be text but holds a NUL byte")
            }
            Content::Binary => skip(SkipReason::Binary),
            Content::TooLarge { size, limit } => skip(SkipReason::TooLarge)
                .because(format!("{size} bytes, and `limits.file_bytes` is {limit}")),
            Content::Symlink => skip(SkipReason::Symlink),
            Content::Folder => skip(SkipReason::Submodule),
            Content::Protected | Content::Ignored => skip(SkipReason::Protected),
            Content::Unreadable(cause) => skip(SkipReason::Unreadable).because(cause),
        })
    }

    /// Whether a gate has to fail because of it.
    pub fn leaves_source_unreviewed(&self) -> bool {
        use SkipReason::{ReviewFailed, TooLarge, Unmerged, Unreadable};
        matches!(self.reason, TooLarge | Unmerged | Unreadable | ReviewFailed)
    }
}

impl std::fmt::Display for Skipped {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let reason = serde_json::json!(self.reason).as_str().unwrap_or_default().replace('_', " ");
        match &self.detail {
            Some(detail) => write!(formatter, "{} ({reason}: {detail})", self.path),
            None => write!(formatter, "{} ({reason})", self.path),
        }
    }
}
