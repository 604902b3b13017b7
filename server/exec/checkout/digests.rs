//! Digests of what a command in a checkout can read, for the keys of cached results.
//!
//! The snapshot's files count by their content. What is installed is too large to read, so each of
//! its files counts by its size and the time of its last change, which no program can set back.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::Result;
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;

use super::Checkout;
use crate::environment::toolchain_homes;
use crate::mirror::{is_executable, stamp};
use crate::runner::CommandRunner;
use base::path::{RepoPath, canonical};
use base::policy::DEPENDENCY_FOLDERS;

/// The files beside which packages are installed.
const MANIFESTS: [&str; 3] = ["composer.json", "package.json", "pyproject.toml"];
/// What tools write as they run. It changes often, and no other tool reads it.
const LITTER: &str = ".git __pycache__ .cache .vite .vite-temp .turbo .tox .nox .hypothesis \
    .coverage .eslintcache .nyc_output .DS_Store .idea";
const LITTER_EXTENSIONS: [&str; 3] = ["log", "swp", "tsbuildinfo"];
/// The variables that differ from run to run, or from a terminal to an editor, to no effect.
const PASSING_VARIABLES: [&str; 4] = ["HOME", "TMPDIR", "XDG_CACHE_HOME", "TERM"];
/// What changes when a program or a package is installed, from an installation's top folder.
const INSTALLED: [&str; 3] = ["bin/*", "lib/*/site-packages", "lib/node_modules/*"];
/// Where version managers keep their installations.
const INSTALLATIONS: [&str; 5] =
    [".", "toolchains/*", "versions/*", "versions/*/*", "installs/*/*"];
/// The files in which they keep their settings.
const SETTINGS: [&str; 4] = ["settings.toml", "config.toml", "config", "version"];

/// A digest that is being made.
#[derive(Default)]
struct Inputs {
    hash: Sha256,
    /// The folders that have been walked, or that are not to be.
    walked: BTreeSet<PathBuf>,
}

impl Checkout {
    /// A digest of the snapshot's files as they are in the copy now. Two copies of the same code
    /// have the same one.
    pub async fn digest_of_code(&self) -> Result<String> {
        let root = self.root().to_owned();
        let paths: Vec<_> = self.layout.paths().cloned().collect();
        let digest = move || {
            let mut inputs = Inputs::default();
            for path in paths {
                let file = path.under(&root);
                inputs.add(path.as_str());
                if let Ok(target) = file.read_link() {
                    inputs.add(&target.to_string_lossy());
                    // It stands for a submodule or a large file.
                    if !canonical(&file).starts_with(&root) {
                        inputs.add_tree(&canonical(&file), &root);
                    }
                } else if let Ok(content) = File::open(&file) {
                    inputs.add(&format!("{} {}", content.metadata()?.len(), is_executable(&file)));
                    inputs.add_content(content)?;
                }
            }
            Ok(inputs.finish())
        };
        spawn_blocking(digest).await?
    }

    /// A digest of what commands get besides the code: their variables, the ignored files, the
    /// folders that the settings make readable, the toolchains, and these `programs`.
    pub async fn digest_of_surroundings(
        &self,
        runner: &CommandRunner,
        programs: Vec<PathBuf>,
    ) -> Result<String> {
        let repository = &self.snapshot.workspace().repository;
        let root = repository.root.clone();
        let ignored = repository.ignored_paths().await?;
        let mut trees: BTreeSet<_> = ignored.iter().map(|path| path.under(&root)).collect();
        // A checkout gets installed packages even where no rule ignores them.
        let manifests = self.layout.paths().filter(|path| MANIFESTS.contains(&path.file_name()));
        for folder in manifests.filter_map(RepoPath::parent).chain([RepoPath::default()]) {
            let installed = DEPENDENCY_FOLDERS.iter().map(|name| folder.under(&root).join(name));
            trees.extend(installed.filter(|path| path.is_dir()));
        }
        trees.extend(runner.sandbox.named_paths.iter().cloned());

        let mut inputs = Inputs::default();
        // The home folder may be a repository, which then ignores the copies.
        inputs.walked.extend(self.scratch.ancestors().nth(2).map(Path::to_owned));
        for (name, value) in &runner.environment.variables {
            if !PASSING_VARIABLES.contains(&name.as_str()) {
                inputs.add(&format!("{name}={value}"));
            }
        }
        let digest = move || {
            for tree in trees {
                inputs.add_tree(&tree, &root);
            }
            for path in programs.into_iter().chain(toolchain_files()) {
                inputs.add_stamp(&path);
                if path.is_symlink() {
                    inputs.add_stamp(&canonical(&path));
                }
            }
            inputs.finish()
        };
        Ok(spawn_blocking(digest).await?)
    }
}

impl Inputs {
    fn add(&mut self, text: &str) {
        self.hash.update(text);
        self.hash.update([0]);
    }

    fn add_content(&mut self, file: File) -> std::io::Result<()> {
        let mut reader = BufReader::new(file);
        while let piece @ [_, ..] = reader.fill_buf()? {
            let length = piece.len();
            self.hash.update(piece);
            reader.consume(length);
        }
        Ok(())
    }

    fn add_stamp(&mut self, path: &Path) {
        self.add(&path.to_string_lossy());
        self.add(&stamp(path));
    }

    /// Adds a file, or all that is in a folder. A link is followed only if it leads out of `root`.
    fn add_tree(&mut self, path: &Path, root: &Path) {
        let Ok(found) = path.symlink_metadata() else { return };
        if is_litter(path) {
            return;
        }
        if found.is_dir() {
            let is_output = path.join("CACHEDIR.TAG").exists() && !path.join("pyvenv.cfg").exists();
            if !is_output && self.walked.insert(path.to_owned()) {
                for entry in entries(path) {
                    self.add_tree(&entry, root);
                }
            }
            return;
        }
        self.add_stamp(path);
        // A link to a folder above would take in the whole disk.
        if found.is_symlink()
            && let Ok(target) = path.canonicalize()
            && !target.starts_with(root)
            && !root.starts_with(&target)
        {
            self.add_tree(&target, root);
        }
    }

    fn finish(self) -> String {
        hex::encode(self.hash.finalize())
    }
}

fn is_litter(path: &Path) -> bool {
    path.file_name().is_some_and(|name| LITTER.split_whitespace().any(|litter| name == litter))
        || path.extension().is_some_and(|own| LITTER_EXTENSIONS.iter().any(|known| own == *known))
}

/// The programs on PATH and in the toolchains' homes, and the folders of their packages.
fn toolchain_files() -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    let mut installations = BTreeSet::new();
    for folder in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
        if folder.is_absolute() {
            files.extend(entries(&folder));
            installations.extend(folder.parent().map(Path::to_owned));
        }
    }
    for (_, home) in toolchain_homes() {
        files.extend(SETTINGS.map(|name| home.join(name)));
        installations.extend(INSTALLATIONS.iter().flat_map(|pattern| matching(&home, pattern)));
    }
    for installation in installations {
        files.extend(INSTALLED.iter().flat_map(|pattern| matching(&installation, pattern)));
    }
    files.retain(|file| file.exists() && !is_litter(file));
    files
}

/// The paths below `folder` that fit a pattern in which `*` stands for any one name.
fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![folder.to_owned()], |paths, part| match part {
        "*" => paths.iter().flat_map(|path| entries(path)).collect(),
        name => paths.iter().map(|path| path.join(name)).collect(),
    })
}

fn entries(folder: &Path) -> BTreeSet<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
