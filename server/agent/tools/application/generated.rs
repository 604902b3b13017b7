//! The files that a console command wrote, so that the next edit needs no read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;
use tokio::task::spawn_blocking;

use crate::dispatch::ToolContext;
use base::path::RepoPath;
use base::policy::DEPENDENCY_FOLDERS;
use base::secrets::redact;
use base::text::Text;
use repo::{Content, RenamedSecrets, Snapshot};

const MOST_FILES: usize = 50;

/// Each file's new text, or `None` if it was deleted.
pub type GeneratedTexts = BTreeMap<RepoPath, Option<Arc<Text>>>;

/// How the files that git does not ignore looked at one moment.
pub struct WorkspaceStamps {
    root: PathBuf,
    files: BTreeMap<RepoPath, (u64, Option<SystemTime>)>,
}

/// A file that a command wrote or deleted, as the caller is shown it.
#[derive(Serialize)]
pub struct GeneratedFile {
    path: RepoPath,
    is_deleted: bool,
    /// Its redacted text; `None` if it was deleted or there was no room for it.
    content: Option<String>,
}

impl WorkspaceStamps {
    /// Records the size and modification time of each file below `root`.
    pub async fn of(root: &Path) -> Result<Self> {
        let root = root.to_owned();
        let walk = move || {
            let mut walker = ignore::WalkBuilder::new(&root);
            // A copy has no `.git`, and may lie under someone else's `.gitignore`.
            walker.hidden(false).ignore(false).require_git(false).parents(false);
            walker.filter_entry(|entry| {
                let name = entry.file_name();
                name != ".git" && !DEPENDENCY_FOLDERS.iter().any(|folder| name == *folder)
            });
            let files = walker.build().flatten().filter_map(|entry| {
                let metadata = entry.metadata().ok().filter(std::fs::Metadata::is_file)?;
                let stamp = (metadata.len(), metadata.modified().ok());
                Some((RepoPath::within(&root, entry.path()).ok()?, stamp))
            });
            Self { files: files.collect(), root }
        };
        Ok(spawn_blocking(walk).await?)
    }

    /// Reads the files that changed or went since then. Only text files count, as in a draft view.
    pub async fn written_since(self, snapshot: &Snapshot) -> Result<GeneratedTexts> {
        let now = Self::of(&self.root).await?;
        let limit = snapshot.workspace().limits.file_bytes;
        let compare = move || {
            let changed =
                now.files.iter().filter(|(path, stamp)| self.files.get(path) != Some(stamp));
            let gone = self.files.keys().filter(|path| !now.files.contains_key(path));
            let read = |path: &RepoPath| match Content::on_disk(&self.root, path, limit) {
                Content::Text(text) => Some((path.clone(), Some(text))),
                Content::Missing => Some((path.clone(), None)),
                _ => None,
            };
            changed.map(|(path, _)| path).chain(gone).filter_map(read).collect()
        };
        Ok(spawn_blocking(compare).await?)
    }
}

/// The files, with as many whole contents as fit in `room` bytes, and notes on what is left out.
pub async fn shown(
    context: &ToolContext,
    mut written: GeneratedTexts,
    mut room: usize,
) -> Result<(Vec<GeneratedFile>, Vec<String>)> {
    if !written.is_empty() {
        RenamedSecrets::now(context.snapshot.workspace()).await?.apply_to(&context.snapshot);
    }
    written.retain(|path, _| !context.snapshot.is_protected(path));
    let rest = written.len().saturating_sub(MOST_FILES);
    let files = written.into_iter().take(MOST_FILES).map(|(path, text)| {
        let whole =
            text.as_ref().map(|text| redact(text.as_str())).filter(|text| text.len() <= room);
        room -= whole.as_ref().map_or(0, String::len);
        GeneratedFile { path, is_deleted: text.is_none(), content: whole }
    });
    let note = (rest > 0).then(|| format!("It wrote {rest} more files."));
    Ok((files.collect(), Vec::from_iter(note)))
}

impl GeneratedFile {
    /// Describes the file for an agent, after a blank line.
    pub fn text(&self) -> String {
        match &self.content {
            Some(content) => format!("\n\nIt wrote {}:\n{content}", self.path),
            None if self.is_deleted => format!("\n\nIt deleted {}.", self.path),
            None => format!("\n\nIt wrote {}, which is too long to show here.", self.path),
        }
    }
}
