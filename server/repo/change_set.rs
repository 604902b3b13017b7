//! Edits to several files as one value that remembers what it was made against.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::diff::{self, Hunk};
use base::path::RepoPath;
use base::secrets::Redacted;
use base::text::Text;
use base::tool_error::{ErrorCode, ToolError};

/// Edits to several files, each with the text that it was made against.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChangeSet {
    files: BTreeMap<RepoPath, FileEdit>,
    /// Permission bits for files that cannot take them from a file of the same name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) modes: BTreeMap<RepoPath, u32>,
    /// The old name of each renamed file, whose extended attributes it keeps.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) old_names: BTreeMap<RepoPath, RepoPath>,
}

/// One file's text before and after an edit. A rename is a deletion and a creation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEdit {
    /// The old text, or `None` if the edit creates the file.
    pub before: Option<Arc<Text>>,
    /// The new text, or `None` if the edit deletes the file.
    pub after: Option<Arc<Text>>,
}

impl ChangeSet {
    /// A set of edits that have happened already. Those that change nothing are dropped.
    pub fn observed(mut files: BTreeMap<RepoPath, FileEdit>) -> Self {
        files.retain(|_, edit| edit.before != edit.after);
        Self { files, ..Self::default() }
    }

    /// Each file's edit.
    pub fn files(&self) -> &BTreeMap<RepoPath, FileEdit> {
        &self.files
    }

    /// The permission bits that were set for this file, if any were.
    pub fn mode_of(&self, path: &RepoPath) -> Option<u32> {
        self.modes.get(path).copied()
    }

    /// Whether it changes no file.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Adds an edit. Edits to one file add up: the first `before` and the last `after` count.
    pub fn record(
        &mut self,
        path: &RepoPath,
        before: Option<Arc<Text>>,
        after: Option<Arc<Text>>,
    ) -> Result<()> {
        ensure!(
            before.iter().chain(&after).all(|text| text.is_utf8()),
            ToolError::new(
                ErrorCode::UnsupportedEncoding,
                format!(
                    "{path} is not UTF-8, and rewriting it would damage it; convert it or edit it \
                     by hand"
                )
            )
        );
        after.iter().try_for_each(|text| require_same_cells(path, text))?;
        let before = self.files.remove(path).map_or(before, |earlier| earlier.before);
        if before != after {
            self.files.insert(path.clone(), FileEdit { before, after });
        }
        Ok(())
    }

    /// Like [`Self::record`], but changes nothing if all the new text would then be over `limit`.
    pub(crate) fn record_within(
        &mut self,
        limit: usize,
        path: &RepoPath,
        before: Option<Arc<Text>>,
        after: Option<Arc<Text>>,
    ) -> Result<()> {
        let earlier = self.files.get(path).cloned();
        self.record(path, before, after)?;
        self.check_size(limit).inspect_err(|_| {
            self.files.remove(path);
            self.files.extend(earlier.map(|edit| (path.clone(), edit)));
        })
    }

    fn check_size(&self, limit: usize) -> Result<()> {
        let texts = self.files.values().filter_map(|edit| edit.after.as_ref());
        if texts.map(|text| text.as_str().len()).sum::<usize>() <= limit {
            return Ok(());
        }
        let edits = self.files.values().flat_map(FileEdit::replacements);
        let size: usize = edits.map(|(_, text)| text.len()).sum();
        let message = format!("the edits have {size} bytes, and `limits.patch_bytes` is {limit}");
        ensure!(size <= limit, ToolError::new(ErrorCode::OutputTooLarge, message));
        Ok(())
    }

    fn without_files(&self) -> Self {
        Self {
            files: BTreeMap::new(),
            modes: self.modes.clone(),
            old_names: self.old_names.clone(),
        }
    }

    /// The edits that take these back.
    pub fn inverse(&self) -> Self {
        let files = self.files.iter().map(|(path, edit)| (path.clone(), edit.inverse()));
        Self { files: files.collect(), ..self.without_files() }
    }

    /// The same edits with every credential hidden, to be shown.
    pub fn redacted(&self) -> Self {
        let files = self.files.iter().map(|(path, edit)| {
            // JSON's escapes would keep a credential in a notebook's cells from being recognised.
            let cells = |text: &Arc<Text>| text.read_at(path).ok().filter(|read| read.is_cells());
            let hide = |text: &Arc<Text>| {
                let outer = cells(text)
                    .map_or_else(|| Arc::clone(text), |cells| Redacted::of(&cells).text.stored());
                Redacted::of(&outer).text
            };
            (path.clone(), edit.map(hide))
        });
        Self { files: files.collect(), ..self.without_files() }
    }

    /// The same edits against today's texts, as the files store them. If one overlaps a newer edit,
    /// all are refused.
    pub fn rebase(
        &self,
        mut current: impl FnMut(&RepoPath) -> Result<Option<Arc<Text>>>,
    ) -> Result<Self> {
        let mut rebased = self.without_files();
        for (path, edit) in &self.files {
            let now = current(path)?.map(|text| text.stored());
            let after = edit.map(Text::stored).applied_to(now.as_ref());
            let after = after
                .or_else(|cause| edit.applied_to_cells(path, now.as_ref()).map(Some).ok_or(cause));
            let after = after.map_err(|cause| anyhow!("{path} {cause}"))?;
            rebased.record(path, now, after)?;
        }
        Ok(rebased)
    }

    /// The edits as a unified diff.
    pub fn patch(&self) -> Result<String> {
        let patches = self.files.iter().map(|(path, FileEdit { before, after })| {
            let [before, after] = [before, after].map(|text| text.as_ref()?.encode());
            diff::unified(path, before.as_deref(), after.as_deref())
        });
        patches.collect()
    }

    /// The numbers of lines added and removed.
    pub fn line_counts(&self) -> (usize, usize) {
        let nothing = Text::new("");
        let hunks = self.files.values().flat_map(|FileEdit { before, after }| {
            diff::changed_bytes(
                before.as_deref().unwrap_or(&nothing),
                after.as_deref().unwrap_or(&nothing),
            )
        });
        hunks.fold((0, 0), |(added, removed), hunk| {
            (added + hunk.new.len(), removed + hunk.old.len())
        })
    }

    /// The files' names, joined for a sentence.
    pub fn names(&self) -> String {
        self.files.keys().map(RepoPath::as_str).collect::<Vec<_>>().join(", ")
    }
}

impl FileEdit {
    /// The edit that takes this one back.
    pub(crate) fn inverse(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone() }
    }

    fn map(&self, map: impl Fn(&Arc<Text>) -> Arc<Text>) -> Self {
        Self { before: self.before.as_ref().map(&map), after: self.after.as_ref().map(&map) }
    }

    /// The notebook `now` with this edit's cells merged in. Saving one may lay out all its JSON anew.
    fn applied_to_cells(&self, path: &RepoPath, now: Option<&Arc<Text>>) -> Option<Arc<Text>> {
        let cells =
            |text: Option<&Arc<Text>>| text?.read_at(path).ok().filter(|read| read.is_cells());
        let (before, after) = (cells(self.before.as_ref())?, cells(self.after.as_ref())?);
        let merged = merge(&before, &after, &*cells(now)?)?;
        let has_edit = before.as_str() != after.as_str();
        merged.notebook().filter(|_| has_edit).map(|notebook| Arc::clone(&notebook.file))
    }

    /// The text `now` with this edit merged in. The error is worded to follow the file's name.
    pub(crate) fn applied_to(&self, now: Option<&Arc<Text>>) -> Result<Option<Arc<Text>>> {
        Ok(match (&self.before, &self.after, now) {
            (None, after, None) => after.clone(),
            (Some(before), None, Some(now)) if diff::changed_lines(before, now).is_empty() => None,
            (Some(_), None, None) => None,
            (Some(before), Some(after), Some(now)) => match merge(before, after, now) {
                Some(merged) => Some(Arc::new(merged)),
                None => bail!("has changed on the same lines meanwhile"),
            },
            (None, _, Some(_)) => bail!("has been created meanwhile"),
            (Some(_), None, Some(_)) => bail!("has changed meanwhile"),
            (Some(_), Some(_), None) => bail!("has been deleted meanwhile"),
        })
    }

    /// The size in bytes of the larger of its texts.
    pub(crate) fn size(&self) -> usize {
        self.before
            .iter()
            .chain(&self.after)
            .map(|text| text.stored().as_str().len())
            .max()
            .unwrap_or_default()
    }

    /// The whole-line replacements, in order, that turn `before` into `after`.
    pub fn replacements(&self) -> Vec<(Range<usize>, &str)> {
        match (&self.before, &self.after) {
            (_, None) => Vec::new(),
            (None, Some(after)) => vec![(0..0, after.as_str())],
            (Some(before), Some(after)) => diff::changed_bytes(before, after)
                .into_iter()
                .map(|hunk| (before.span(hunk.old), &after.as_str()[after.span(hunk.new)]))
                .collect(),
        }
    }
}

/// Refuses a notebook's text whose headings were edited, since it cannot be stored.
pub(crate) fn require_same_cells(path: &RepoPath, text: &Text) -> Result<()> {
    let message = format!(
        "only the code inside the cells of {path} can be edited; leave each `# %% cell` line as it is, and add none"
    );
    ensure!(
        !text.is_cells() || text.notebook().is_some(),
        ToolError::new(ErrorCode::PatchFailed, message)
    );
    Ok(())
}

fn merge(before: &Text, after: &Text, now: &Text) -> Option<Text> {
    let theirs = diff::changed_lines(before, now);
    let ours = diff::changed_bytes(before, after);
    let mut edits = Vec::new();
    for hunk in &ours {
        if theirs.iter().any(|other| overlap(hunk, other)) {
            return None;
        }
        let earlier = theirs.iter().rfind(|other| other.old.end <= hunk.old.start);
        let start =
            earlier.map_or(hunk.old.start, |other| other.new.end + hunk.old.start - other.old.end);
        let range = now.span(start..start + hunk.old.len());
        let mut lines = after.as_str()[after.span(hunk.new.clone())].to_owned();
        // An editor may have converted the line endings, or added or removed the last one.
        let (was, ending) = (after.line_ending(hunk.new.start), now.line_ending(start));
        if before != now && before.line_ending(0) != now.line_ending(0) {
            lines = lines.replace(was, ending);
        }
        let ends_line = |text: &str| text.is_empty() || text.ends_with(['\n', '\r']);
        if !lines.is_empty() && !ends_line(&now.as_str()[..range.start]) {
            lines.insert_str(0, ending);
        }
        let was_ended = ends_line(&before.as_str()[before.span(hunk.old.clone())]);
        let has_ending = ends_line(&now.as_str()[range.clone()]);
        if !ends_line(&lines) && (range.end < now.as_str().len() || (has_ending && !was_ended)) {
            lines.push_str(ending);
        }
        edits.push((range, lines));
    }
    Some(now.edited(edits.iter().map(|(range, lines)| (range.clone(), lines.as_str()))))
}

fn overlap(a: &Hunk, b: &Hunk) -> bool {
    // Two insertions in one place have no right order.
    a.old == b.old || (a.old.start < b.old.end && b.old.start < a.old.end)
}

#[cfg(test)]
mod properties;

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(before: &str, after: &str, now: &str) -> Option<String> {
        let text = merge(&Text::new(before), &Text::new(after), &Text::new(now));
        text.map(|text| text.as_str().to_owned())
    }

    #[test]
    fn edits_on_other_lines_are_merged() {
        assert_eq!(merged("a\nb\nc\n", "a\nB\nc\n", "x\na\nb\nC\n").unwrap(), "x\na\nB\nC\n");
        assert_eq!(merged("a\nb\n", "a\nB\n", "a\nx\nb\ny\n").unwrap(), "a\nx\nB\ny\n");
        assert_eq!(merged("a\nb\n", "a\nx\nb\n", "A\nb\n").unwrap(), "A\nx\nb\n");
    }

    #[test]
    fn overlapping_edits_are_refused() {
        assert_eq!(merged("a\nb\n", "a\nB\n", "a\nb!\n"), None);
        assert_eq!(merged("a\nb\n", "a\nx\nb\n", "a\ny\nb\n"), None);
        assert_eq!(merged("a\nb\n", "A\nB\n", "a\nx\nb\n"), None);
        assert_eq!(merged("a\nb\n", "a\nx\nb\n", "ab\n"), None);
    }

    #[test]
    fn line_endings_follow_the_current_text() {
        assert_eq!(merged("a\nb\n", "a\nB\nC\n", "a\r\nb\r\n").unwrap(), "a\r\nB\r\nC\r\n");
        assert_eq!(merged("a\nb", "a\nB", "a\nb").unwrap(), "a\nB");
        assert_eq!(merged("a\nb", "a\nB", "a\nb\nc").unwrap(), "a\nB\nc");
        assert_eq!(merged("a\nb", "a\nB", "a\nb\n").unwrap(), "a\nB\n");
        assert_eq!(merged("a\n", "a\nb\n", "a").unwrap(), "a\nb\n");
    }
}
