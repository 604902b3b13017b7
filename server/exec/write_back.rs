//! How a command's changes reach the user's folder when it cannot be left to write them itself.
//!
//! In namespaces a command writes directly, except to guarded files, of which it gets copies. Under
//! Landlock alone it works in a copy of everything. Either way, what needs a person's yes waits in
//! a [`WriteBack`] until someone has been asked.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

use crate::checkout;
use crate::files::{is_generated, is_plain_repository, name_of, remove_any};
use crate::private_copy::{CopyChange, CopyRule, PrivateCopy};
use crate::sandbox::{PathRules, SpecialPaths};
use base::outcome::describe;
use base::path::{RepoPath, canonical};
use base::store;
use repo::git::Repository;

/// How long a change that nobody agreed to can be had back.
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

/// An ignored folder with more than this is linked to, since copying it would cost too much.
const MOST_COPIED_ENTRIES: usize = 5_000;
/// The same for its size, and for that of a single file.
const MOST_COPIED_BYTES: u64 = 256 << 20;

/// The copy that one command writes in, and those of its changes that are not settled yet.
pub struct WriteBack {
    copy: PrivateCopy,
    rules: PathRules,
    root: PathBuf,
    /// This command's folder in the git directory.
    own_folder: PathBuf,
    /// The lock on a copy of everything, which later commands use again.
    whole: Option<File>,
    /// What no mount protects in a copy of everything.
    read_only: BTreeSet<PathBuf>,
    /// The user's large ignored folders, to which a copy of everything links and the command may
    /// write.
    pub(crate) linked: Vec<PathBuf>,
    /// The changes that need a person's yes. Those that are left when this is dropped are set
    /// aside.
    pub held: Vec<CopyChange>,
    /// Why other changes were not made.
    pub failures: Vec<String>,
}

impl WriteBack {
    /// A write-back with copies of only the guarded files.
    pub(crate) fn of_guarded(
        repository: &Repository,
        rules: &PathRules,
        special_paths: &SpecialPaths,
    ) -> Result<Self> {
        let own_folder = own_folder(repository);
        let mut write_back = Self::new(repository, rules, own_folder.join("copy"), own_folder);
        let folder = write_back.copy.folder().to_owned();
        store::create_private_folder(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let mut treat = |path: &Path, _: &Metadata| {
            let is_left_out = path.ends_with(".git")
                || special_paths.hidden.contains(&repository.root.join(path));
            if is_left_out { CopyRule::Omit } else { CopyRule::Copy }
        };
        for path in &special_paths.guarded {
            fs::create_dir_all(path.parent().unwrap_or_default().under(&folder))?;
            write_back
                .copy
                .add(path.as_str().as_ref(), &mut treat)
                .with_context(|| format!("cannot copy {path}"))?;
        }
        Ok(write_back)
    }

    /// A write-back with a copy of the whole workspace. `ignored` is what git ignores.
    pub(crate) fn of_everything(
        repository: &Repository,
        rules: &PathRules,
        special_paths: &SpecialPaths,
        ignored: &BTreeSet<RepoPath>,
    ) -> Result<Self> {
        let root = &repository.root;
        let (folder, lock) = checkout::free_folder_for_command(root)?;
        let mut write_back = Self::new(repository, rules, folder.clone(), own_folder(repository));
        write_back.whole = Some(lock);
        write_back.read_only.clone_from(&special_paths.read_only);
        let guarded: Vec<_> = special_paths.known.keys().map(|path| path.under(root)).collect();
        let holds_special = |place: &Path| {
            let mut special =
                special_paths.hidden.iter().chain(&special_paths.read_only).chain(&guarded);
            special.any(|path| path.starts_with(place))
        };
        let mut treat = |path: &Path, found: &Metadata| {
            let place = root.join(path);
            let is_package = || {
                path.parent().is_some_and(|above| above.iter().any(|part| part == "node_modules"))
            };
            let is_costly = || {
                let is_ignored = !repository.is_repo() || ignored.contains(&name_of(path));
                is_package() || (is_ignored && (is_generated(&place) || is_large(&place)))
            };
            if path.as_os_str().is_empty() {
                CopyRule::Copy
            } else if special_paths.hidden.contains(&place) {
                CopyRule::Omit
            } else if path.ends_with(".git")
                || folder.starts_with(&place)
                || found.len() > MOST_COPIED_BYTES
            {
                CopyRule::Link
            } else if found.is_dir()
                && is_costly()
                && !holds_special(&place)
                && !rules.is_guarded(&name_of(path))
                && !links_to_own_packages(root, &place)
            {
                write_back.linked.push(place);
                CopyRule::Link
            } else {
                CopyRule::Copy
            }
        };
        let copied = write_back.copy.add(Path::new(""), &mut treat);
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
            read_only: BTreeSet::new(),
            linked: Vec::new(),
            held: Vec::new(),
            failures: Vec::new(),
        }
    }

    /// Where the copy is.
    pub(crate) fn folder(&self) -> &Path {
        self.copy.folder()
    }

    /// Whether the command works in the copy, and not in the user's folder.
    pub(crate) fn is_whole(&self) -> bool {
        self.whole.is_some()
    }

    /// Makes the changes that need no question. Every process of the command must have ended.
    pub(crate) fn finish(&mut self) {
        // One command must not put a link where another is about to write.
        static WRITING: Mutex<()> = Mutex::new(());
        let _turn = WRITING.lock();
        for change in self.copy.changes() {
            if let Err(error) = self.make_or_hold(&change) {
                let note = self.set_aside(&change, &describe(&error));
                self.failures.push(note);
            }
        }
    }

    fn make_or_hold(&mut self, change: &CopyChange) -> Result<()> {
        let path = &change.path;
        let place = path.under(&self.root);
        let is_there = place.symlink_metadata().is_ok();
        if place.ancestors().any(|above| self.read_only.contains(above)) {
            ensure!(change.is_of_folder(), "commands may only read it");
            return Ok(());
        }
        let is_in_dependency = path.folders().any(|folder| folder == "node_modules");
        let is_new_clone = path.file_name() == ".git"
            && path.folders().next().is_some()
            && !is_there
            && is_plain_repository(&path.under(self.copy.folder()));
        let is_held = !self.is_whole()
            || (self.rules.is_guarded(path) && !is_new_clone && !is_in_dependency)
            || (self.rules.is_protected(path) && is_there && !is_in_dependency);
        if !is_held {
            return self.apply(change);
        }
        self.held.extend((!change.is_of_folder()).then(|| change.clone()));
        Ok(())
    }

    /// Makes one change in the user's folder.
    pub fn apply(&self, change: &CopyChange) -> Result<()> {
        self.copy.apply(change)
    }

    /// Keeps what a change wrote in the git directory, and gives a note on why it was not made.
    pub fn set_aside(&self, change: &CopyChange, reason: &str) -> String {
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

fn is_large(folder: &Path) -> bool {
    let mut entries = 0;
    let mut bytes = 0;
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let Ok(found) = entry.metadata() else { continue };
            entries += 1;
            bytes += found.len();
            if entries > MOST_COPIED_ENTRIES || bytes > MOST_COPIED_BYTES {
                return true;
            }
            folders.extend(found.is_dir().then(|| entry.path()));
        }
    }
    false
}

/// Whether a `node_modules`, or a scope in one, links to the workspace's own packages. Those links
/// must lead to the copy's version.
fn links_to_own_packages(root: &Path, folder: &Path) -> bool {
    let is_own = |link: &Path| {
        let target = canonical(link);
        target
            .strip_prefix(root)
            .is_ok_and(|inside| !inside.iter().any(|part| part == "node_modules"))
    };
    let is_scope = folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"));
    let entries =
        (is_scope || folder.ends_with("node_modules")).then(|| folder.read_dir().ok()).flatten();
    let mut paths = entries.into_iter().flatten().flatten().map(|entry| entry.path());
    paths.any(|path| {
        if path.is_symlink() {
            is_own(&path)
        } else {
            !is_scope && links_to_own_packages(root, &path)
        }
    })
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
