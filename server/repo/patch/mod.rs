//! Patches as models and git write them: unified diffs, and the `*** Begin Patch` envelope.
//!
//! [`Patch::parse`] tells the formats apart, and `unified` or `envelope` reads the text into a
//! [`FilePatch`] for each file. [`Patch::applied_to`] has `matcher` find the one place of each
//! hunk, and refuses a hunk that is ambiguous. The result is pending edits in a fork of the
//! snapshot: nothing here writes to disk. [`line`](mod@line) is the syntax of a diff's lines, which
//! the forges' diffs share.

mod envelope;
mod hunk;
pub mod line;
mod matcher;
#[cfg(test)]
pub(crate) mod properties;
mod unified;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use self::hunk::PatchHunk;
use crate::{Snapshot, keep_credentials_covered};
use base::path::RepoPath;
use base::text::Text;
use base::tool_error::{ErrorCode, ToolError};

/// A parsed patch of one or more files.
pub struct Patch {
    /// What it does to each file, in order.
    pub files: Vec<FilePatch>,
    /// The parts of the patch that will not be applied, in words for its author.
    pub warnings: Vec<String>,
}

/// The part of a patch that is about one file.
pub struct FilePatch {
    /// The file. For a move, its old name.
    pub path: RepoPath,
    /// What is done to it.
    pub action: PatchAction,
    hunks: Vec<PatchHunk>,
}

/// What a patch does to a file.
#[derive(PartialEq)]
pub enum PatchAction {
    /// Creates it.
    Add {
        /// Whether it gets the executable mode.
        executable: bool,
    },
    /// Edits it in place.
    Update,
    /// Edits it and gives it this name.
    MoveTo(RepoPath),
    /// Deletes it.
    Delete,
}

impl Patch {
    /// Parses a patch in either format. Fails if it names no file.
    pub fn parse(written: &str) -> Result<Self> {
        let written = written.trim_start_matches('\u{feff}');
        // Where the first line ends in CRLF, that is how the patch travelled, and no part of its
        // files.
        let is_crlf =
            written.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n"));
        let written = if is_crlf { &written.replace("\r\n", "\n") } else { written };
        let lines: Vec<_> = written.split_terminator('\n').collect();
        let is_start = |line: &&str| {
            line.trim_end() == envelope::BEGIN
                || line.starts_with("@@")
                || line.starts_with("diff ")
        };
        let patch = match lines.iter().position(is_start) {
            Some(at) if lines[at].starts_with('*') => envelope::parse(&lines[at + 1..])?,
            _ => unified::parse(&lines)?,
        };
        ensure!(
            !patch.files.is_empty(),
            failure("the patch names no file; give a unified diff or a `*** Begin Patch` envelope")
        );
        Ok(patch)
    }

    /// Every path that the patch touches, with both names of a moved file.
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.files.iter().flat_map(|file| std::iter::once(&file.path).chain(file.destination()))
    }

    /// A fork of `snapshot` with the whole patch among its pending edits.
    pub async fn applied_to(&self, snapshot: &Snapshot) -> Result<Snapshot> {
        let fork = snapshot.fork();
        // Read one by one, each new file would cost a question to git.
        fork.read_all(&self.paths().cloned().collect::<Vec<_>>()).await?;
        for file in &self.files {
            file.apply(&fork).await?;
        }
        let changes_something = fork.pending().files() != snapshot.pending().files();
        ensure!(changes_something, failure("the patch would change no file's name or content"));
        Ok(fork)
    }
}

impl FilePatch {
    fn destination(&self) -> Option<&RepoPath> {
        match &self.action {
            PatchAction::MoveTo(to) => Some(to),
            _ => None,
        }
    }

    async fn apply(&self, snapshot: &Snapshot) -> Result<()> {
        let path = &self.path;
        if let PatchAction::Add { executable } = self.action {
            ensure_absent(snapshot, path).await?;
            let content: String = self.hunks.iter().map(PatchHunk::new_text).collect();
            snapshot.edit(path, Arc::new(Text::new(content))).await?;
            if executable {
                snapshot.set_mode(path, 0o755);
            }
            return Ok(());
        }
        let missing = format!("{path} does not exist; paths in a patch are from the root");
        let before = snapshot.read(path).await?.into_text(path)?;
        let before = before.ok_or_else(|| ToolError::new(ErrorCode::NotFound, missing))?;
        let after = Arc::new(matcher::apply(&before, &self.hunks).with_context(|| path.clone())?);
        if self.action == PatchAction::Delete {
            ensure!(
                self.hunks.is_empty() || after.as_str().is_empty(),
                failure(format!("{path} has more lines than the patch deletes; read it again"))
            );
            return snapshot.delete(path).await;
        }
        keep_credentials_covered(&before, &after)?;
        snapshot.edit(path, after).await?;
        if let Some(to) = self.destination().filter(|to| *to != path) {
            ensure_absent(snapshot, to).await?;
            snapshot.rename(path, to).await?;
        }
        Ok(())
    }
}

async fn ensure_absent(snapshot: &Snapshot, path: &RepoPath) -> Result<()> {
    let existing = snapshot.read(path).await?.into_text(path)?;
    ensure!(existing.is_none(), failure(format!("{path} exists; update it, or delete it first")));
    Ok(())
}

fn failure(message: impl Into<String>) -> ToolError {
    ToolError::new(ErrorCode::PatchFailed, message)
}

fn stray(line: &str) -> ToolError {
    failure(format!(
        "the patch's line `{line:.80}` is out of place; a hunk follows its file's header, and each \
         of its lines starts with a space, `-` or `+`"
    ))
}
