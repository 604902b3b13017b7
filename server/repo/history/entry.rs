//! What the history keeps of one change.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::path::FilePath;
use crate::git::TrackedFile;
use base::secrets::redact;
use base::text::{clip, one_line};

/// One change that can be taken back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UndoEntry {
    /// Which change it is.
    pub label: UndoLabel,
    /// When it last changed a file.
    pub time: SystemTime,
    /// What it changed.
    pub(super) changes: SavedChanges,
}

/// The name and origin of an entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UndoLabel {
    /// What `secondlook undo` takes.
    pub id: String,
    /// Who made the change.
    pub origin: ChangeOrigin,
    /// One redacted line, such as the task or the command.
    pub description: String,
    /// The ids of the findings that it fixed.
    pub findings: Vec<String>,
    /// The branch on which an editor made it.
    pub branch: Option<String>,
}

/// Who made a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeOrigin {
    /// `secondlook fix`.
    Fix,
    /// A fix in an editor, which is on disk only once the user saves it.
    Editor,
    /// The agent of `run`, `respond` or `upgrade`.
    Run,
    /// An MCP client.
    Mcp,
}

/// Files and index entries, before and after.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SavedChanges {
    /// Each file's steps, oldest first. It has several if someone else edited it between them.
    pub files: BTreeMap<FilePath, Vec<Step<Option<SavedVersion>>>>,
    /// Each path's step in the index.
    pub index: BTreeMap<FilePath, Step<Vec<StagedFile>>>,
}

/// One change to a file or to its index entries.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Step<T> {
    /// The state before it.
    pub before: T,
    /// The state after it.
    pub after: T,
}

/// A file or link as it was at one time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct SavedVersion {
    /// The blob id of its content or, if that was not read, a digest of its stamp.
    pub id: String,
    /// Its size in bytes. Unknown for a committed file that a killed process changed.
    pub size: Option<u64>,
    /// Its permission bits. Unknown for a new file, whose mode the umask decides.
    pub mode: Option<u32>,
    /// Whether it is a symbolic link, whose content is its target.
    pub is_link: bool,
    /// Where its content is.
    pub location: SavedLocation,
}

/// Where a version's content is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SavedLocation {
    /// Among the history's objects.
    Saved,
    /// In a commit of the repository with this git directory.
    Committed(FilePath),
    /// Nowhere, for this reason.
    Unsaved(String),
}

/// An index entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StagedFile {
    /// The entry as git has it.
    pub file: TrackedFile,
    /// Our copy of a blob that is in no commit, since git may prune it once it is unstaged.
    pub object: Option<String>,
}

impl UndoLabel {
    /// A label with a new id.
    pub fn new(origin: ChangeOrigin, description: &str) -> Self {
        let description = clip(&one_line(&redact(description)), 80).into_owned();
        Self { id: new_id(), origin, description, findings: Vec::new(), branch: None }
    }

    /// The same label under another id.
    pub(super) fn with_new_id(&self) -> Self {
        Self { id: new_id(), ..self.clone() }
    }
}

impl ChangeOrigin {
    /// The word for it in a listing.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fix => "fix",
            Self::Editor => "editor",
            Self::Run => "run",
            Self::Mcp => "mcp",
        }
    }

    /// What a sentence calls such a change.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Fix | Self::Editor => "fix",
            Self::Run => "run",
            Self::Mcp => "MCP change",
        }
    }
}

impl UndoEntry {
    /// The paths that it changed, on disk or in the index, from the top of the working tree.
    pub fn paths(&self) -> Vec<String> {
        let mut paths: Vec<_> =
            self.changes.files.keys().chain(self.changes.index.keys()).collect();
        paths.sort();
        paths.dedup();
        paths.into_iter().map(FilePath::to_string).collect()
    }
}

impl SavedChanges {
    /// Whether nothing changed.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.index.is_empty()
    }

    /// Adds a step, as part of the one before if it starts where that ended.
    pub fn push(&mut self, path: FilePath, mut step: Step<Option<SavedVersion>>) {
        let mut steps = self.files.remove(&path).unwrap_or_default();
        if let Some(last) = steps.pop_if(|last| is_same(last.after.as_ref(), step.before.as_ref()))
        {
            step.before = last.before;
        }
        if !is_same(step.before.as_ref(), step.after.as_ref()) {
            steps.push(step);
        }
        if !steps.is_empty() {
            self.files.insert(path, steps);
        }
    }

    /// Adds a step in the index, where only the first and last entries count.
    pub fn push_index(&mut self, path: FilePath, mut step: Step<Vec<StagedFile>>) {
        if let Some(last) = self.index.remove(&path) {
            step.before = last.before;
        }
        if !is_same_in_index(&step.before, &step.after) {
            self.index.insert(path, step);
        }
    }

    /// Adds the changes that were made after these.
    pub fn extend(&mut self, later: Self) {
        for (path, steps) in later.files {
            for step in steps {
                self.push(path.clone(), step);
            }
        }
        for (path, step) in later.index {
            self.push_index(path, step);
        }
    }

    /// Every version of every file.
    pub fn versions(&self) -> impl Iterator<Item = &SavedVersion> {
        self.files.values().flatten().flat_map(|step| step.before.iter().chain(&step.after))
    }

    /// The names of the objects that it needs.
    pub fn objects(&self) -> impl Iterator<Item = &str> {
        let staged = self.index.values().flat_map(|step| step.before.iter().chain(&step.after));
        let staged = staged.filter_map(|file| file.object.as_deref());
        self.versions().filter_map(SavedVersion::object).chain(staged)
    }
}

impl SavedVersion {
    /// The name of the object that holds it, if one does.
    pub fn object(&self) -> Option<&str> {
        (self.location == SavedLocation::Saved).then_some(&self.id)
    }
}

/// Whether both are absent, or have the same content.
pub(super) fn has_same_content(one: Option<&SavedVersion>, other: Option<&SavedVersion>) -> bool {
    let (Some(one), Some(other)) = (one, other) else { return one.is_none() && other.is_none() };
    // A commit's blob may have other line endings than the file that it was checked out as.
    let sizes_agree = one.size.zip(other.size).is_none_or(|(one, other)| one == other);
    one.id == other.id && one.is_link == other.is_link && sizes_agree
}

/// Whether both have the same content and, as far as it is known, the same mode.
pub(super) fn is_same(one: Option<&SavedVersion>, other: Option<&SavedVersion>) -> bool {
    let modes = one.zip(other).and_then(|(one, other)| one.mode.zip(other.mode));
    has_same_content(one, other) && modes.is_none_or(|(one, other)| one == other)
}

/// Whether both are the same index entries, whatever copies were saved of them.
pub(super) fn is_same_in_index(one: &[StagedFile], other: &[StagedFile]) -> bool {
    one.iter().map(|staged| &staged.file).eq(other.iter().map(|staged| &staged.file))
}

/// A random id of eight hexadecimal digits.
pub(super) fn new_id() -> String {
    format!("{:08x}", fastrand::u32(..))
}
