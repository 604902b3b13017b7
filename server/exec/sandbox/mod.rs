//! What the kernel holds commands to.
//!
//! [`SandboxLevel`] says which sandbox the machine can give. [`Sandbox`] knows what commands may
//! reach outside the workspace, finds the [`SpecialPaths`] inside it before each command, and turns
//! both into Landlock's rules and the mounts of a namespace.

mod level;
mod mounts;
mod neighbours;
mod readable_paths;
mod special_paths;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use tokio::task::spawn_blocking;

pub use self::level::{SandboxLevel, helper_command};
use self::readable_paths::ReadablePaths;
pub use self::special_paths::{PathRules, SpecialPaths};
use crate::helper::messages::{Confinement, Mount, Mounts};
use crate::overlay::Overlay;
use base::config::Settings;
use base::path::RepoPath;
use repo::Workspace;

/// The sandbox for the commands of one workspace.
pub struct Sandbox {
    /// How they are confined.
    pub level: SandboxLevel,
    /// Which paths in the workspace are guarded or protected.
    pub(crate) rules: PathRules,
    readable_paths: ReadablePaths,
    /// The repositories beside this one that its manifests name.
    neighbours: Vec<PathBuf>,
    /// Those repositories, and the paths that the settings make readable.
    pub(crate) named_paths: Vec<PathBuf>,
}

/// Where a command finds the code. It may also write to `output`.
#[derive(Clone, Copy)]
pub enum CodeLocation<'a> {
    /// The user's folder, which gets what the command writes.
    Disk,
    /// A draft, at the same path as on disk.
    Overlay {
        /// The layers over the user's folder.
        overlay: &'a Overlay,
        /// A folder for build output.
        output: &'a Path,
    },
    /// A copy. The command may only read the user's folder.
    Copy {
        /// The root of the copy.
        code: &'a Path,
        /// A folder for build output.
        output: &'a Path,
    },
}

/// What the sandbox of one command is made from.
pub(crate) struct SandboxInputs<'a> {
    /// The user's folder.
    pub root: &'a Path,
    /// Where the command finds the code.
    pub location: CodeLocation<'a>,
    /// The special paths in the user's folder.
    pub special_paths: &'a SpecialPaths,
    /// The folder that is the command's `/tmp`.
    pub tmp: &'a Path,
    /// The folder that takes its changes to guarded files.
    pub held: Option<&'a Path>,
    /// Whether it may use the machine's network.
    pub has_network: bool,
}

impl Sandbox {
    /// Finds the strongest level that works, and the paths that commands may read.
    /// `trusts_uncommitted` is whether uncommitted manifests may name neighbouring repositories.
    pub(crate) async fn find(
        workspace: &Workspace,
        settings: &Settings,
        started_files: &[RepoPath],
        trusts_uncommitted: bool,
    ) -> Result<Self> {
        let repository = &workspace.repository;
        let rules = PathRules::new(settings, &workspace.policy, &repository.root, started_files)?;
        let (level, neighbours) = tokio::join!(
            SandboxLevel::find(&settings.exec),
            neighbours::named_by(repository, trusts_uncommitted)
        );
        let named = settings.exec.readable.iter().filter_map(|written| expand(written).ok());
        let named_paths = named.chain(neighbours.clone()).collect();
        if !level.is_enforced() {
            let readable_paths = ReadablePaths::default();
            return Ok(Self { level, rules, readable_paths, neighbours, named_paths });
        }
        let mut extra: Vec<_> = settings.exec.readable.iter().map(expand).collect::<Result<_>>()?;
        // A linked worktree keeps its history elsewhere. So does a subfolder, but that history
        // holds the files outside it too.
        if repository.root.join(".git").exists() {
            extra.extend([repository.git_dir.clone(), repository.common_dir.clone()]);
        }
        extra.extend(neighbours.clone());
        let root = repository.root.clone();
        let readable_paths = spawn_blocking(move || ReadablePaths::find(&root, &extra)).await?;
        Ok(Self { level, rules, readable_paths, neighbours, named_paths })
    }

    /// The special paths as they are now. With no sandbox there are none.
    pub(crate) async fn special_paths(&self, workspace: &Workspace) -> Result<SpecialPaths> {
        if !self.level.is_enforced() {
            return Ok(SpecialPaths::default());
        }
        let repository = workspace.repository.clone();
        let index =
            if repository.is_repo() { repository.whole_index().await? } else { Arc::default() };
        let rules = self.rules.clone();
        let neighbours = self.neighbours.clone();
        spawn_blocking(move || SpecialPaths::take(&rules, &repository, &index, &neighbours)).await?
    }

    /// The rules and mounts of a command that may write only in `writable`.
    pub(crate) fn confine(
        &self,
        writable: &[PathBuf],
        inputs: &SandboxInputs<'_>,
    ) -> (Option<Confinement>, Option<Mounts>) {
        let has_namespaces = self.level.has_namespaces();
        let mut confinement = Confinement {
            readable: [&self.readable_paths.readable[..], &[inputs.root.to_owned()]].concat(),
            writable: writable.to_vec(),
            hidden: self.readable_paths.hidden.clone(),
            has_network: inputs.has_network,
            has_namespaces,
        };
        if has_namespaces {
            confinement.writable.push("/tmp".into());
        } else {
            let SpecialPaths { hidden, redacted, .. } = inputs.special_paths;
            confinement.hidden.extend(hidden.iter().chain(redacted.keys()).cloned());
        }
        let mounts = has_namespaces.then(|| mounts::plan(&self.readable_paths, writable, inputs));
        (self.level.is_enforced().then_some(confinement), mounts)
    }

    /// Whether an overlay works here. It takes Linux 5.11, and a file system that can hold its
    /// layers.
    pub(crate) async fn can_mount(&self, overlay: &Overlay, root: &Path) -> bool {
        let mounts: [(PathBuf, Mount); 1] = [(root.to_owned(), overlay.mount())];
        self.level.has_namespaces()
            && level::probe(Some(&mounts.into()))
                .await
                .inspect_err(|error| tracing::debug!("no overlay: {error:#}"))
                .is_ok()
    }
}

impl<'a> CodeLocation<'a> {
    /// The folder for build output. A command in the user's folder has none.
    pub(crate) fn output(self) -> Option<&'a Path> {
        match self {
            Self::Disk => None,
            Self::Overlay { output, .. } | Self::Copy { output, .. } => Some(output),
        }
    }
}

fn expand(written: &String) -> Result<PathBuf> {
    let in_home = written.strip_prefix("~/").zip(std::env::home_dir());
    let path = in_home.map_or_else(|| written.into(), |(rest, home)| home.join(rest));
    ensure!(path.is_absolute(), "mend `exec.readable`: `{written}` must start with / or ~/");
    Ok(path)
}
