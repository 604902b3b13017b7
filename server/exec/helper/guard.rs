//! Takes the files that need a person's yes out of the user's folder, when a command creates them.

use std::path::Path;

use anyhow::Result;
use parking_lot::Mutex;

use super::wire::{Guard, HELD_FOLDER};
use crate::base::path::{Globs, RepoPath};
use crate::exec::files::{is_generated, move_tree, remove_any};

/// While a command runs, only this many levels are searched. Hooks, workflows and an editor's tasks
/// are found there, and a test may be using what lies deeper.
const DEPTH_WHILE_RUNNING: usize = 2;

/// Looks for new files of a [`Guard`].
pub struct Sweeper {
    guard: Guard,
    globs: Globs,
    /// The files that a person agreed to while the command ran.
    allowed: Mutex<Vec<RepoPath>>,
}

impl Sweeper {
    /// A sweeper that has moved nothing yet.
    pub fn new(guard: Guard) -> Result<Self> {
        Ok(Self { globs: Globs::new(&guard.patterns)?, guard, allowed: Mutex::default() })
    }

    /// Leaves this file alone from now on.
    pub fn allow(&self, path: RepoPath) {
        self.allowed.lock().push(path);
    }

    /// Moves the new files near the top of the folder.
    pub fn sweep_while_running(&self) {
        self.sweep(&RepoPath::default(), DEPTH_WHILE_RUNNING);
    }

    /// Moves all of the new files, once nothing can create more.
    pub fn sweep_at_end(&self) {
        self.sweep(&RepoPath::default(), usize::MAX);
    }

    fn sweep(&self, folder: &RepoPath, depth: usize) {
        let entries = folder.under(&self.guard.root).read_dir().into_iter().flatten().flatten();
        for entry in entries {
            let Some(path) = folder.child(&entry.file_name()) else { continue };
            let place = entry.path();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if !self.globs.matches(path.as_str()) {
                if is_folder && depth > 1 && !is_generated(&place) {
                    self.sweep(&path, depth - 1);
                }
                continue;
            }
            // A clone in progress needs its git folder, and nothing of ours uses a nested one.
            let is_nested_git = path.file_name() == ".git" && !folder.as_str().is_empty();
            if self.guard.known.get(&path) == Some(&place.read_link().ok())
                || (is_nested_git && depth <= DEPTH_WHILE_RUNNING)
            {
                continue;
            }
            let allowed = self.allowed.lock().clone();
            if is_folder && allowed.iter().any(|file| file.below(&path).is_some()) {
                self.sweep(&path, usize::MAX);
            } else if !allowed.contains(&path)
                && move_tree(&place, &path.under(Path::new(HELD_FOLDER))).is_err()
            {
                // It must not stay, even on a disk that the command has filled.
                _ = remove_any(&place);
            }
        }
    }
}
