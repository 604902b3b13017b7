//! The texts that an editor has open.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::Session;
use base::path::RepoPath;
use base::text::Text;
use repo::{Buffers, Content};

/// The most bytes that are read of a file. Far above any file that is reviewed; it only keeps a
/// replaced file from filling the memory.
const LARGEST_TEXT: usize = 64 << 20;

/// The texts that an editor has open. They are shared by all sessions and keyed by canonical path,
/// because a text must be stored the moment it arrives, before git has said which repository it is
/// in.
#[derive(Clone, Default)]
pub struct OpenBuffers(Arc<Mutex<HashMap<PathBuf, Arc<Text>>>>);

impl OpenBuffers {
    /// Stores the text of an open file. Of a notebook that is valid, that is its cells.
    pub fn set(&self, path: PathBuf, text: Arc<Text>) {
        let name = path.file_name().and_then(|name| RepoPath::new(name).ok());
        let text = name.and_then(|name| text.read_at(&name).ok()).unwrap_or(text);
        self.0.lock().insert(path, text);
    }

    /// Forgets a file that was closed.
    pub fn remove(&self, path: &Path) {
        self.0.lock().remove(path);
    }

    /// The text of a file, if it is open.
    pub fn get(&self, path: &Path) -> Option<Arc<Text>> {
        self.0.lock().get(path).cloned()
    }

    /// The open texts under `root`, without those of a submodule or another nested repository.
    pub(crate) fn within(&self, root: &Path) -> Buffers {
        let buffers = self.0.lock().clone();
        let own = buffers.into_iter().filter_map(|(path, text)| {
            let relative = RepoPath::within(root, &path).ok()?;
            let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != root);
            (!folders.any(|folder| folder.join(".git").exists())).then_some((relative, text))
        });
        own.collect()
    }
}

impl Session {
    /// A file's text in the editor, or else on disk. `None` if it does not exist.
    pub fn current_text(&self, path: &RepoPath) -> Result<Option<Arc<Text>>> {
        match self.buffers.get(&path.under(self.root())) {
            Some(text) => Ok(Some(text)),
            None => Content::on_disk(self.root(), path, LARGEST_TEXT).into_text(path),
        }
    }

    /// Whether the user has typed in any file since the open texts were `seen`.
    pub fn was_edited_since(&self, seen: &Buffers) -> bool {
        let open = self.buffers.within(self.root());
        seen.keys().chain(open.keys()).any(|path| {
            let saved = || Content::on_disk(self.root(), path, LARGEST_TEXT).text().cloned();
            let [then, now] = [seen, &open].map(|texts| texts.get(path).cloned().or_else(saved));
            then.zip(now).is_some_and(|(then, now)| !then.lines().eq(now.lines()))
        })
    }
}
