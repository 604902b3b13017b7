//! Takes the files that need a person's yes out of the user's folder, when a command creates them.

use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use parking_lot::Mutex;

use super::messages::{GuardedFiles, HELD_FOLDER};
use crate::files::{is_generated, is_plain_repository, move_tree, name_of, remove_any};
use base::path::{Globs, RepoPath, canonical};

/// While a command runs, only this many levels are searched. Hooks, workflows and an editor's tasks
/// are found there, and a test may be using what lies deeper.
const DEPTH_WHILE_RUNNING: usize = 2;

/// Moves the [`GuardedFiles`] that a command creates to [`HELD_FOLDER`].
pub struct GuardedFileMover {
    guard: GuardedFiles,
    globs: Globs,
    started: SystemTime,
    /// The files that a person agreed to while the command ran.
    allowed: Mutex<Vec<RepoPath>>,
}

impl GuardedFileMover {
    /// A mover that has moved nothing yet.
    pub fn new(guard: GuardedFiles) -> Result<Self> {
        Ok(Self {
            globs: Globs::new(&guard.patterns)?,
            guard,
            started: SystemTime::now(),
            allowed: Mutex::default(),
        })
    }

    /// Leaves this file alone from now on.
    pub fn allow(&self, path: RepoPath) {
        self.allowed.lock().push(path);
    }

    /// Moves the new files near the top of the folder.
    pub fn sweep_while_running(&self) {
        self.move_guarded_files(Path::new(""), DEPTH_WHILE_RUNNING);
    }

    /// Moves all of the new files, once nothing can create more.
    pub fn sweep_at_end(&self) {
        self.move_guarded_files(Path::new(""), usize::MAX);
    }

    fn move_guarded_files(&self, folder: &Path, depth: usize) {
        for entry in self.guard.root.join(folder).read_dir().into_iter().flatten().flatten() {
            let relative = folder.join(entry.file_name());
            let path = name_of(&relative);
            let place = entry.path();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if !self.globs.matches(path.as_str()) {
                if is_folder
                    && depth > 1
                    && !is_generated(&place)
                    && !self.is_new_checkout(&place, depth)
                {
                    self.move_guarded_files(&relative, depth - 1);
                }
                continue;
            }
            if self.guard.known.get(&path) == Some(&place.read_link().ok()) {
                continue;
            }
            let allowed = self.allowed.lock().clone();
            if is_folder && allowed.iter().any(|file| file.below(&path).is_some()) {
                self.move_guarded_files(&relative, usize::MAX);
            } else if !allowed.contains(&path)
                && move_tree(&place, &Path::new(HELD_FOLDER).join(relative)).is_err()
            {
                // It must not stay, even on a disk that the command has filled.
                _ = remove_any(&place);
            }
        }
    }

    /// Whether the folder is a clone or a worktree made since the command began. That may be the
    /// user's doing, and its files are those of another checkout.
    fn is_new_checkout(&self, folder: &Path, depth: usize) -> bool {
        let git = folder.join(".git");
        let is_new = || {
            folder
                .metadata()
                .and_then(|found| found.created())
                .is_ok_and(|time| time >= self.started)
        };
        // Only the user can add a worktree, since a command cannot write to the git folder.
        let is_worktree = || {
            let text = git
                .is_file()
                .then(|| std::fs::read_to_string(&git).ok())
                .flatten()
                .unwrap_or_default();
            let own =
                text.strip_prefix("gitdir: ").map(|path| canonical(&folder.join(path.trim_end())));
            own.is_some_and(|own| own.parent() == Some(&self.guard.worktrees))
        };
        // A clone in progress cannot be told from a planted one yet.
        git.exists()
            && is_new()
            && (depth <= DEPTH_WHILE_RUNNING || is_plain_repository(&git) || is_worktree())
    }
}
