//! A changed file that is not reviewed, and why.

use serde::Serialize;

use crate::content::HOLDS_NUL;
use crate::{Content, is_program};
use base::path::RepoPath;

/// A changed file that is not reviewed.
#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    /// The file.
    pub path: RepoPath,
    /// Why it is not reviewed.
    pub reason: SkipReason,
    /// More about the reason, or what to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Whether it is data or a drawing, which no gate needs to see.
    #[serde(skip)]
    pub(crate) is_data: bool,
}

/// Why a changed file is not reviewed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    /// It is not text.
    Binary,
    /// It was deleted, and its old content cannot be read.
    Deleted,
    /// An empty file was added or deleted.
    Empty,
    /// Only its encoding changed.
    EncodingOnly,
    /// The settings exclude it.
    Excluded,
    /// A tool generated it.
    Generated,
    /// Git LFS stores it.
    Lfs,
    /// Only its line endings changed.
    LineEndingsOnly,
    /// It is a package manager's lock file.
    LockFile,
    /// It is minified JavaScript or CSS.
    Minified,
    /// Only its mode changed.
    ModeOnly,
    /// It is a notebook, and only its outputs or metadata changed.
    OutputsOnly,
    /// It is protected, or ignored by git, so it may not be read.
    Protected,
    /// It is a submodule, or some other folder.
    Submodule,
    /// It is a symbolic link.
    Symlink,
    /// It is over `limits.file_bytes`.
    TooLarge,
    /// It has an unresolved conflict.
    Unmerged,
    /// Its name or content cannot be read, or it should be text and is not.
    Unreadable,
    /// It is a copy of someone else's code.
    Vendored,
    /// Its review did not finish.
    ReviewFailed,
    /// The budget ended before the model had finished it.
    BudgetEnded,
}

impl Skipped {
    /// Records a skipped file, with no detail.
    pub fn new(path: RepoPath, reason: SkipReason) -> Self {
        Self { path, reason, detail: None, is_data: false }
    }

    /// Adds a detail, with any credential in it redacted.
    pub fn because(self, detail: impl std::fmt::Display) -> Self {
        Self { detail: Some(base::secrets::redact(&detail.to_string())), ..self }
    }

    /// Why this content cannot be reviewed. `None` for text, and for a missing file.
    pub(crate) fn for_content(path: &RepoPath, content: &Content, was_text: bool) -> Option<Self> {
        let skip = |reason| Self::new(path.clone(), reason);
        let by_name = |reason| skip(reason).judged_by_name();
        Some(match content {
            Content::Text(_) | Content::Missing => return None,
            // One NUL in a comment must not carry source past a gate.
            Content::Binary if was_text || path.is_source() => {
                by_name(SkipReason::Unreadable).because(HOLDS_NUL)
            }
            Content::Binary => skip(SkipReason::Binary),
            Content::TooLarge { size, limit, is_script } => {
                Self { is_data: !is_script && !is_program(path), ..skip(SkipReason::TooLarge) }
                    .because(format!("{size} bytes, and `limits.file_bytes` is {limit}"))
            }
            Content::Malformed(fault) => skip(SkipReason::Unreadable).because(fault),
            Content::Symlink => skip(SkipReason::Symlink),
            Content::Folder => skip(SkipReason::Submodule),
            Content::Protected | Content::Ignored => skip(SkipReason::Protected),
            // With no extension, only its first line could have shown that it is no script.
            Content::Unreadable(cause) if path.extension().is_empty() => {
                skip(SkipReason::Unreadable).because(cause)
            }
            Content::Unreadable(cause) => by_name(SkipReason::Unreadable).because(cause),
        })
    }

    /// The same entry, as one of data unless the file's name is that of a program.
    pub(crate) fn judged_by_name(self) -> Self {
        Self { is_data: !is_program(&self.path), ..self }
    }

    /// Whether a gate has to fail because of it.
    pub fn leaves_source_unreviewed(&self) -> bool {
        self.is_unexamined() && !self.is_data
    }

    /// Whether it has changed text that could not be examined, be that source or data.
    pub fn is_unexamined(&self) -> bool {
        use SkipReason::{TooLarge, Unmerged, Unreadable};
        matches!(self.reason, TooLarge | Unmerged | Unreadable) || self.is_unfinished()
    }

    /// Whether the model should have reviewed it, and another try may do so.
    pub fn is_unfinished(&self) -> bool {
        matches!(self.reason, SkipReason::ReviewFailed | SkipReason::BudgetEnded)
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
