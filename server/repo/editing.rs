//! A snapshot's pending edits. Nothing here writes anywhere.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use crate::change_set::require_same_cells;
use crate::disk_writer::mode_of;
use crate::{ChangeSet, FileEdit, Snapshot};
use base::path::RepoPath;
use base::secrets::{self, PLACEHOLDER, Redacted};
use base::text::Text;
use base::tool_error::{ErrorCode, ToolError};

impl Snapshot {
    /// Gives a file a new text. One that adds a credential's placeholder or holds a NUL is refused.
    pub async fn edit(&self, path: &RepoPath, after: Arc<Text>) -> Result<()> {
        let before = self.read(path).await?.into_text(path)?;
        let (old, new) = (before.as_deref().map_or("", Text::as_str), after.as_str());
        let hidden = format!(
            "{PLACEHOLDER} stands for a hidden credential and must not be written; edit around it"
        );
        ensure!(!secrets::adds_placeholder(old, new), ToolError::new(ErrorCode::Blocked, hidden));
        let picture = "that would write the placeholder of a picture; edit only the text around it";
        let loses_picture = crate::pictures::adds_placeholder(path, old, new);
        ensure!(!loses_picture, ToolError::new(ErrorCode::Blocked, picture));
        let binary = ToolError::new(ErrorCode::BinaryFile, "a text file cannot hold a NUL byte");
        ensure!(!new.contains('\0'), binary);
        // A file that is all ASCII does not show which encoding other letters must be written in.
        if !new.is_ascii() && self.has_other_encoding(path).await? {
            let message =
                format!("git expects {path} in another encoding than UTF-8; edit it by hand");
            bail!(ToolError::new(ErrorCode::UnsupportedEncoding, message));
        }
        self.record(path, before, Some(after))
    }

    /// Deletes a text file.
    pub async fn delete(&self, path: &RepoPath) -> Result<()> {
        self.record(path, self.read(path).await?.into_text(path)?, None)
    }

    /// Renames a text file. It keeps its mode, and replaces whatever is at `to`.
    pub async fn rename(&self, from: &RepoPath, to: &RepoPath) -> Result<()> {
        let text = self.read(from).await?.into_text(from)?;
        self.record(to, self.read(to).await?.into_text(to)?, text)?;
        let given = self.pending.lock().modes.get(from).copied();
        let on_disk = || mode_of(&from.under(&self.workspace().repository.root));
        if let Some(mode) = given.or_else(on_disk) {
            self.set_mode(to, mode);
        }
        self.pending.lock().old_names.insert(to.clone(), from.clone());
        self.delete(from).await
    }

    /// Sets the permission bits of a file that has a pending edit.
    pub(crate) fn set_mode(&self, path: &RepoPath, mode: u32) {
        self.pending.lock().modes.insert(path.clone(), mode);
    }

    /// Takes over the edits of a fork.
    pub fn adopt(&self, fork: &Self) {
        *self.pending.lock() = fork.pending();
    }

    /// The edits that this fork has made since it was forked from `earlier`.
    pub fn edits_since(&self, earlier: &Self) -> ChangeSet {
        let (now, earlier) = (self.pending(), earlier.pending());
        let mut files = now.files().clone();
        for (path, FileEdit { before, after }) in earlier.files() {
            let latest = files.get(path).map_or(before, |edit| &edit.after).clone();
            files.insert(path.clone(), FileEdit { before: after.clone(), after: latest });
        }
        let mut edits = ChangeSet::observed(files);
        (edits.modes, edits.old_names) = (now.modes, now.old_names);
        edits
    }

    /// A fork with these edits merged into its own. Fails if any overlaps one of those.
    pub async fn with_merged(&self, edits: &ChangeSet) -> Result<Self> {
        let mut texts = BTreeMap::new();
        for path in edits.files().keys() {
            texts.insert(path, self.read(path).await?.into_text(path)?);
        }
        let merged = edits.rebase(|path| Ok(texts[path].clone()))?;
        let fork = self.fork();
        for (path, edit) in merged.files() {
            fork.record(path, texts[path].clone(), edit.after.clone())?;
        }
        let mut pending = fork.pending.lock();
        pending.modes.extend(merged.modes);
        pending.old_names.extend(merged.old_names);
        drop(pending);
        Ok(fork)
    }

    fn record(
        &self,
        path: &RepoPath,
        before: Option<Arc<Text>>,
        after: Option<Arc<Text>>,
    ) -> Result<()> {
        let file = path.under(&self.workspace().repository.root);
        ensure!(
            before.is_some() || !file.ancestors().skip(1).any(Path::is_file),
            ToolError::new(ErrorCode::NotADirectory, format!("{path} would be inside a file"))
        );
        let after = after.map(|text| as_read_back(path, &text)).transpose()?;
        let limit = self.workspace().limits.file_bytes;
        let size = after.as_ref().map_or(0, |text| match text.encode() {
            Some(bytes) if !text.is_cells() => bytes.len(),
            _ => text.as_str().len(),
        });
        let too_large =
            format!("{path} would have {size} bytes, and `limits.file_bytes` is {limit}");
        ensure!(size <= limit, ToolError::new(ErrorCode::OutputTooLarge, too_large));
        self.pending.lock().record_within(self.workspace().limits.patch_bytes, path, before, after)
    }
}

/// The text as it will be read once it is stored at `path`.
fn as_read_back(path: &RepoPath, text: &Arc<Text>) -> Result<Arc<Text>> {
    require_same_cells(path, text)?;
    let refusal =
        |fault| ToolError::new(ErrorCode::PatchFailed, format!("cannot write {path}: {fault}"));
    Ok(text.read_at(path).map_err(refusal)?)
}

/// Refuses an edit that would uncover a hidden credential. A password is known by the name beside
/// it, so renaming that would show it to the model.
pub fn keep_credentials_covered(before: &Arc<Text>, after: &Arc<Text>) -> Result<()> {
    let shown_before = Redacted::of(before);
    let shown_after = Redacted::of(after).text;
    let uncovers = shown_before.hidden_ranges().any(|range| {
        let value = &before.as_str()[range];
        shown_after.as_str().contains(value) && !shown_before.text.as_str().contains(value)
    });
    let advice =
        "that would uncover a hidden credential; remove the value, or leave its line alone";
    ensure!(!uncovers, ToolError::new(ErrorCode::Blocked, advice));
    Ok(())
}
