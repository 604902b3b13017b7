//! How a command's changes reach the user's folder when it cannot be left to write them itself.
//!
//! In namespaces a command writes directly, except to guarded files, of which it gets copies. Under
//! Landlock alone it works in a copy of everything. Either way, what needs a person's yes waits in a
//! [`WriteBack`] until someone has been asked.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::checkout;
use super::files::{is_generated, remove_any};
use super::private_copy::{FileChange, PrivateCopy, Treatment};
use super::sandbox::{Inventory, PathRules};
use crate::base::outcome::describe;
use crate::base::path::RepoPath;
use crate::base::store;
use crate::services::git::Repository;

/// How long a change that nobody agreed to can be had back.
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

/// The copy that one command writes in, and those of its changes that are not settled yet.
pub struct WriteBack {
    copy: PrivateCopy,
    rules: PathRules,
    root: PathBuf,
    /// This command's folder in the git directory.
    own_folder: PathBuf,
    /// The lock on a copy of everything, which later commands use again.
    whole: Option<File>,
    /// The user's ignored folders, to which a copy of everything links and the command may write.
    pub(super) linked: Vec<PathBuf>,
    /// The changes that need a person's yes. Those that are left when this is dropped are set aside.
    pub held: Vec<FileChange>,
    /// Why other changes were not made.
    pub failures: Vec<String>,
}

impl WriteBack {
    /// With copies of only the guarded files.
    pub(super) fn of_guarded(
        repository: &Repository,
        rules: &PathRules,
        inventory: &Inventory,
    ) -> Result<Self> {
        let own_folder = own_folder(repository);
        let mut write_back = Self::new(repository, rules, own_folder.join("copy"), own_folder);
        let folder = write_back.copy.folder().to_owned();
        store::create_private_folder(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let mut treat = |path: &RepoPath, _: &Metadata| {
            let is_left_out = path.file_name() == ".git"
                || inventory.hidden.contains(&path.under(&repository.root));
            if is_left_out { Treatment::Omit } else { Treatment::Copy }
        };
        for path in &inventory.guarded {
            fs::create_dir_all(path.parent().unwrap_or_default().under(&folder))?;
            write_back.copy.add(path, &mut treat).with_context(|| format!("cannot copy {path}"))?;
        }
        Ok(write_back)
    }

    /// With a copy of the whole workspace. `ignored` is what git ignores.
    pub(super) fn of_everything(
        repository: &Repository,
        rules: &PathRules,
        inventory: &Inventory,
        ignored: &BTreeSet<RepoPath>,
    ) -> Result<Self> {
        let root = &repository.root;
        let (folder, lock) = checkout::free_folder_for_command(root)?;
        let mut write_back = Self::new(repository, rules, folder.clone(), own_folder(repository));
        write_back.whole = Some(lock);
        let guarded: Vec<_> = inventory.known.keys().map(|path| path.under(root)).collect();
        let holds_special = |place: &Path| {
            let mut special = inventory.hidden.iter().chain(&inventory.read_only).chain(&guarded);
            special.any(|path| path.starts_with(place))
        };
        let mut treat = |path: &RepoPath, found: &Metadata| {
            let place = path.under(root);
            let is_ignored =
                || ignored.contains(path) || (!repository.is_repo() && is_generated(&place));
            if path.as_str().is_empty() {
                Treatment::Copy
            } else if inventory.hidden.contains(&place) {
                Treatment::Omit
            } else if path.file_name() == ".git" || folder.starts_with(&place) {
                Treatment::Link
            } else if found.is_dir()
                && is_ignored()
                && !holds_special(&place)
                && !rules.is_guarded(path)
            {
                write_back.linked.push(place);
                Treatment::Link
            } else {
                Treatment::Copy
            }
        };
        let copied = write_back.copy.add(&RepoPath::default(), &mut treat);
        copied.with_context(|| format!("cannot copy the workspace to {}", folder.display()))?;
        Ok(write_back)
    }

    fn new(repository: &Repository, rules: &PathRules, copy: PathBuf, own_folder: PathBuf) -> Self {
        Self {
            copy: PrivateCopy::new(&repository.root, copy),
            rules: rules.clone(),
            root: repository.root.clone(),
            own_folder,
            whole: None,
            linked: Vec::new(),
            held: Vec::new(),
            failures: Vec::new(),
        }
    }

    /// Where the copy is.
    pub(super) fn folder(&self) -> &Path {
        self.copy.folder()
    }

    /// Whether the command works in the copy, and not in the user's folder.
    pub(super) fn is_whole(&self) -> bool {
        self.whole.is_some()
    }

    /// Makes the changes that need no question. Every process of the command must have ended.
    pub(super) fn finish(&mut self) {
        // One command must not put a link where another is about to write.
        static WRITING: Mutex<()> = Mutex::new(());
        let _turn = WRITING.lock();
        for change in self.copy.changes() {
            let path = &change.path;
            let is_there = || path.under(&self.root).symlink_metadata().is_ok();
            let is_held = !self.is_whole()
                || self.rules.is_guarded(path)
                || (self.rules.is_protected(path) && is_there());
            if is_held {
                self.held.extend((!change.is_of_folder()).then_some(change));
            } else if let Err(error) = self.apply(&change) {
                let note = self.set_aside(&change, &describe(&error));
                self.failures.push(note);
            }
        }
    }

    /// Makes one change in the user's folder.
    pub fn apply(&self, change: &FileChange) -> Result<()> {
        self.copy.apply(change)
    }

    /// Keeps what a change wrote in the git directory, and gives a note on why it was not made.
    pub fn set_aside(&self, change: &FileChange, reason: &str) -> String {
        let folder = self.own_folder.join("unapplied");
        let kept = store::create_private_folder(&folder)
            .and_then(|()| self.copy.set_aside(change, &folder));
        let place = match kept {
            Ok(true) => format!("; it is in {}", change.path.under(&folder).display()),
            _ => String::new(),
        };
        format!("The change to {} was not made ({reason}){place}.", change.path)
    }
}

impl Drop for WriteBack {
    fn drop(&mut self) {
        for change in std::mem::take(&mut self.held) {
            tracing::warn!("{}", self.set_aside(&change, "nobody agreed to it"));
        }
        _ = remove_any(&self.own_folder.join("copy"));
        _ = fs::remove_dir(&self.own_folder);
    }
}

/// A new name among those of earlier commands, of which the old ones are removed.
fn own_folder(repository: &Repository) -> PathBuf {
    let all = repository.git_dir.join("secondlook").join("held");
    for entry in all.read_dir().into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|found| found.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > KEPT_FOR) {
            _ = remove_any(&entry.path());
        }
    }
    all.join(format!("{:012x}", fastrand::u64(..1 << 48)))
}
