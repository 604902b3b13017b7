//! The paths in the workspace that a command may not read, or not freely write.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::DirEntry;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::files::{is_generated, name_of};
use base::config::Settings;
use base::path::{Globs, RepoPath, canonical};
use base::policy::{Policy, SELF_RUNNING_FILES};
use base::{secrets, store};
use repo::git::{EntryKind, Repository, TreeEntries};

/// No command changes these, and an agent cannot be allowed to.
const READ_ONLY_NAMES: [&str; 2] = [".git", ".secondlook"];

/// The settings that say which paths are special.
#[derive(Clone)]
pub struct PathRules {
    policy: Policy,
    /// The globs of `guarded`.
    pub guarded_patterns: Vec<String>,
    /// What a command may change only with a person's yes, if at all.
    guarded: Globs,
    /// What the settings protect, whatever it holds.
    declared: Globs,
    /// What the settings let commands read although it is protected.
    readable: Globs,
}

/// The special paths that exist at one moment.
#[derive(Default)]
pub struct SpecialPaths {
    /// Protected files and folders, and the sockets and pipes that lead to a process outside.
    pub hidden: BTreeSet<PathBuf>,
    /// Git's folders, the settings, and the protected files that commands may read.
    pub read_only: BTreeSet<PathBuf>,
    /// The files and folders whose change needs a person's yes.
    pub guarded: BTreeSet<RepoPath>,
    /// All that matches the guarded globs, each with its target if it is a link.
    pub known: BTreeMap<RepoPath, Option<PathBuf>>,
    /// Git's settings files that hold a credential, each with a text that does not.
    pub redacted: BTreeMap<PathBuf, String>,
}

/// One walk through one folder.
struct SpecialPathWalk<'a> {
    rules: &'a PathRules,
    root: &'a Path,
    index: &'a TreeEntries,
    found: &'a mut SpecialPaths,
}

impl PathRules {
    /// Builds the rules from the settings. `started_files` are those that git or a hook of the
    /// user's reads or starts outside the sandbox.
    pub fn new(
        settings: &Settings,
        policy: &Policy,
        root: &Path,
        started_files: &[RepoPath],
    ) -> Result<Self> {
        let fixed = SELF_RUNNING_FILES.iter().chain(&READ_ONLY_NAMES).map(|&name| name.to_owned());
        let mut guarded_patterns: Vec<_> =
            fixed.chain(settings.paths.confirm_edits.clone()).collect();
        let literal = |path: &RepoPath| format!("/{}", globset::escape(path.as_str()));
        guarded_patterns.extend(started_files.iter().map(literal));
        // With this file, git would take the folder itself for a repository, and obey its `config`.
        guarded_patterns.extend((!root.join(".git").exists()).then(|| "/HEAD".to_owned()));
        Ok(Self {
            policy: policy.clone(),
            guarded: Globs::new(&guarded_patterns)?,
            guarded_patterns,
            declared: Globs::new(&settings.paths.protected)?,
            readable: Globs::new(&settings.exec.readable_protected)?,
        })
    }

    /// Whether a command's change to this path must not reach the user's folder unasked.
    pub fn is_guarded(&self, path: &RepoPath) -> bool {
        self.guarded.matches(path.as_str())
    }

    /// Whether the path is protected, whether or not commands may read it.
    pub fn is_protected(&self, path: &RepoPath) -> bool {
        self.policy.is_protected(path)
    }
}

impl SpecialPaths {
    /// Walks the repository, ignored files included, and the other repositories that it depends on.
    pub fn take(
        rules: &PathRules,
        repository: &Repository,
        index: &TreeEntries,
        neighbours: &[PathBuf],
    ) -> Result<Self> {
        let mut found = Self::default();
        for neighbour in neighbours {
            SpecialPathWalk {
                rules,
                root: neighbour,
                index: &TreeEntries::new(),
                found: &mut found,
            }
            .run();
            found.hidden.insert(neighbour.join(".git"));
        }
        // Nothing is written in a neighbour, so only what is hidden there matters.
        let mut found = Self { hidden: found.hidden, ..Self::default() };
        SpecialPathWalk { rules, root: &repository.root, index, found: &mut found }.run();
        found.add_git_folders(repository, index);
        let unnamed =
            found.hidden.iter().chain(&found.read_only).find(|path| path.to_str().is_none());
        if let Some(path) = unnamed {
            bail!(
                "the sandbox cannot protect {}, whose path is not UTF-8; rename it",
                path.display()
            );
        }
        Ok(found)
    }

    /// Hides what secondlook keeps there, such as saved work, and the logins that CI systems leave.
    fn add_git_folders(&mut self, repository: &Repository, index: &TreeEntries) {
        let Repository { git_dir, common_dir, .. } = repository;
        // It must exist now, or what is saved there later would show.
        _ = store::create_private_folder(&git_dir.join("secondlook"));
        let worktrees = common_dir.join("worktrees").read_dir().into_iter().flatten().flatten();
        let submodules = submodules(index).map(|path| path.under(&git_dir.join("modules")));
        let folders = worktrees.map(|entry| entry.path()).chain(submodules);
        for folder in folders.chain([git_dir.clone(), common_dir.clone()]) {
            self.hidden.extend(Some(folder.join("secondlook")).filter(|own| own.exists()));
            let file = folder.join("config");
            let text = std::fs::read_to_string(&file).unwrap_or_default();
            let lines = text.split_inclusive('\n');
            let kept = lines.filter(|line| !line.to_lowercase().contains("extraheader"));
            let redacted = secrets::redact(&kept.collect::<String>());
            if redacted != text {
                self.redacted.insert(file, redacted);
            }
        }
    }
}

impl SpecialPathWalk<'_> {
    fn run(&mut self) {
        let mut folders = vec![PathBuf::new()];
        // Our own git enters these, wherever they are, and obeys the `.git` that it finds.
        for submodule in submodules(self.index) {
            let place = submodule.under(self.root);
            if place.join(".git").exists() {
                folders.push(submodule.as_str().into());
            } else if place.is_dir() {
                self.found.read_only.insert(place);
            }
        }
        let mut seen = BTreeSet::new();
        while let Some(folder) = folders.pop() {
            let place = self.root.join(&folder);
            let is_shallow = place != self.root && is_generated(&place);
            match place.read_dir() {
                _ if !seen.insert(folder.clone()) => {}
                // A command could make it readable again.
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    self.found.hidden.insert(place);
                }
                entries => {
                    let entries = entries.into_iter().flatten().flatten();
                    let inner = entries.filter_map(|entry| self.visit(&folder, &entry));
                    folders.extend(inner.filter(|_| !is_shallow));
                }
            }
        }
    }

    /// Records the entry if it is special, and returns its path if it is a folder to go through.
    fn visit(&mut self, folder: &Path, entry: &DirEntry) -> Option<PathBuf> {
        let relative = folder.join(entry.file_name());
        let path = name_of(&relative);
        let kind = entry.file_type().ok()?;
        let runs_later = self.rules.is_guarded(&path);
        // A guarded folder stands for all that is in it.
        let is_guarded = runs_later
            && (folder.as_os_str().is_empty() || !self.rules.is_guarded(&name_of(folder)));
        let is_read_only = READ_ONLY_NAMES.contains(&path.file_name());
        if is_guarded {
            self.found.known.insert(path.clone(), entry.path().read_link().ok());
        }
        if kind.is_symlink() {
            // No mount can cover a link, but one can cover what it leads to.
            let target = canonical(&entry.path());
            let is_inside = target.starts_with(self.root) && target != self.root && target.exists();
            if is_inside && (is_read_only || runs_later) {
                self.found.read_only.insert(target);
            } else if is_inside && self.rules.is_protected(&path) {
                self.protect(&path, target);
            }
        } else if is_read_only {
            self.found.read_only.insert(entry.path());
        } else if !kind.is_dir() && !kind.is_file() {
            self.found.hidden.insert(entry.path());
        } else if self.rules.is_protected(&path) {
            self.protect(&path, entry.path());
        } else {
            self.found.guarded.extend(is_guarded.then(|| path.clone()));
            return kind.is_dir().then_some(relative);
        }
        None
    }

    fn protect(&mut self, path: &RepoPath, place: PathBuf) {
        let is_harmless = || {
            let content = place.is_file().then(|| store::read_small(&place).ok()).flatten();
            (self.index.contains_key(path) || secrets::is_package_manager_file(path))
                && !self.rules.declared.matches(path.as_str())
                && content.flatten().is_some_and(|content| !secrets::holds_secret(path, &content))
        };
        if self.rules.readable.matches(path.as_str()) || is_harmless() {
            self.found.read_only.insert(place);
        } else {
            self.found.hidden.insert(place);
        }
    }
}

fn submodules(index: &TreeEntries) -> impl Iterator<Item = &RepoPath> {
    index.iter().filter(|(_, entry)| entry.kind == EntryKind::Submodule).map(|(path, _)| path)
}
