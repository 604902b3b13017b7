//! What the kernel holds commands to on this machine, found by trying it.

mod mounts;
mod reach;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;
use tokio::task::spawn_blocking;

use self::mounts::{Mount, Mounts};
use self::reach::Reach;
use super::environment::Environment;
use super::helper::{self, wire::Confinement};
use super::overlay::Overlay;
use crate::base::config::{ExecSettings, PermissionMode, SandboxChoice};
use crate::base::path::canonical;
use crate::base::process;
use crate::workspace::Workspace;

const TRIAL_LIMIT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Sandbox {
    /// The version of Landlock that commands run under.
    pub landlock: Option<u32>,
    bubblewrap: Option<Bubblewrap>,
    limits: Confinement,
    /// Why it is not stronger.
    shortfall: String,
}

/// Where a command finds the code. It may also write to `output`.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    Disk,
    /// At the same path as on disk.
    Overlay {
        overlay: &'a Overlay,
        output: &'a Path,
    },
    /// It may only read the user's folder.
    Copy {
        code: &'a Path,
        output: &'a Path,
    },
}

struct Bubblewrap {
    program: PathBuf,
    helper: PathBuf,
    /// An empty file, which stands in for hidden ones.
    blank: PathBuf,
    mounts: Mounts,
}

impl Sandbox {
    pub(super) async fn find(
        workspace: &Workspace,
        settings: &ExecSettings,
        environment: &Environment,
    ) -> Result<Self> {
        let none = |reason: &str| Ok(Self { shortfall: reason.to_owned(), ..Self::default() });
        if settings.permission_mode == PermissionMode::Dangerous {
            return none("the permission mode is `dangerous`");
        } else if settings.sandbox == SandboxChoice::Off {
            return none("`exec.sandbox` is `off`");
        } else if !cfg!(target_os = "linux") {
            return none("it needs Linux");
        }
        let repository = &workspace.repository;
        let mut extra: Vec<_> = settings.readable.iter().map(expand).collect::<Result<_>>()?;
        // A linked worktree keeps its history elsewhere. So does a subfolder, but that history
        // holds the files outside it too.
        if repository.root.join(".git").exists() {
            extra.extend([repository.git_dir.clone(), repository.common_dir.clone()]);
        }
        let root = repository.root.clone();
        let reach = spawn_blocking(move || Reach::find(&root, &extra)).await?;
        let writable = environment.writable().into_iter().chain([&*repository.root]);
        let writable: Vec<_> = writable.map(Path::to_owned).collect();
        let mut mounts = Mounts::of(&reach);
        mounts.add(&writable, Mount::Writable);
        let Reach { readable, hidden, .. } = reach;
        let limits = Confinement { readable, writable, hidden, ..Confinement::default() };
        let mut sandbox = Self { limits, ..Self::default() };

        let tried = match settings.sandbox {
            SandboxChoice::Auto => Bubblewrap::tried(&repository.root, environment, mounts).await,
            _ => Err(anyhow::anyhow!("`exec.sandbox` is `landlock`")),
        };
        match tried {
            Ok((bubblewrap, landlock)) => {
                (sandbox.bubblewrap, sandbox.landlock) = (Some(bubblewrap), landlock);
            }
            Err(error) => {
                sandbox.shortfall = format!("{error:#}");
                sandbox.landlock = probe(bare(helper::program()?)).await.ok().flatten();
                if sandbox.landlock.is_none() {
                    sandbox.shortfall += ", and Landlock with seccomp is not available";
                }
            }
        }
        Ok(sandbox)
    }

    pub fn is_enforced(&self) -> bool {
        self.bubblewrap.is_some() || self.landlock.is_some()
    }

    pub fn has_bubblewrap(&self) -> bool {
        self.bubblewrap.is_some()
    }

    /// What stays exposed that a full sandbox would cover.
    pub fn warnings(&self) -> Vec<String> {
        let reason = &self.shortfall;
        let Some(version) = self.landlock.filter(|_| !self.has_bubblewrap()) else {
            let warning = format!(
                "There is no sandbox ({reason}): commands can read and write all of your files \
                 and use the network."
            );
            return Vec::from_iter((!self.is_enforced()).then_some(warning));
        };
        let mut warnings = vec![format!(
            "Landlock works alone ({reason}): commands can read and write protected paths in the \
             workspace, .git and .secondlook. Outside it they can see that a file exists, change \
             the mode and times of your files, and see the arguments of other processes."
        )];
        for (needed, what) in [(3, "empty your files"), (6, "signal your other processes")] {
            if version < needed {
                warnings.push(format!("Under Landlock {version}, commands can also {what}."));
            }
        }
        warnings
    }

    /// What a command imposes on itself as it starts.
    pub(super) fn limits(
        &self,
        root: &Path,
        place: Place<'_>,
        has_network: bool,
    ) -> Option<Confinement> {
        let has_namespaces = self.has_bubblewrap();
        let mut limits = Confinement { has_network, has_namespaces, ..self.limits.clone() };
        limits.writable.extend(place.output().map(Path::to_owned));
        if let Place::Copy { code, .. } = place {
            limits.writable.retain(|folder| folder != root);
            limits.writable.push(code.to_owned());
            limits.readable.push(root.to_owned());
        }
        self.is_enforced().then_some(limits)
    }

    pub(super) async fn watcher(
        &self,
        workspace: &Arc<Workspace>,
        place: Place<'_>,
        has_network: bool,
        writable: &[PathBuf],
    ) -> Result<Command> {
        let mut command = match &self.bubblewrap {
            None => bare(helper::program()?),
            Some(bubblewrap) => {
                bubblewrap.command_in(workspace, place, has_network, writable).await?
            }
        };
        command.arg(helper::WATCH);
        Ok(command)
    }

    /// It takes bubblewrap 0.11, Linux 5.11 and a file system that can hold the upper layer.
    pub(super) async fn can_mount(&self, overlay: &Overlay, root: &Path) -> bool {
        let Some(bubblewrap) = &self.bubblewrap else { return false };
        let tried = probe(bubblewrap.command(&bubblewrap.mounts, Some((overlay, root)), false));
        tried.await.inspect_err(|error| tracing::debug!("no overlay: {error:#}")).is_ok()
    }
}

impl<'a> Place<'a> {
    pub(super) fn output(self) -> Option<&'a Path> {
        match self {
            Self::Disk => None,
            Self::Overlay { output, .. } | Self::Copy { output, .. } => Some(output),
        }
    }
}

impl Bubblewrap {
    /// With the version of Landlock inside it.
    async fn tried(
        root: &Path,
        environment: &Environment,
        mut mounts: Mounts,
    ) -> Result<(Self, Option<u32>)> {
        // One in the workspace could be replaced by a command.
        let mut found = which::which_all("bwrap").into_iter().flatten();
        let program = found.find(|it| !it.ancestors().any(|it| canonical(it).starts_with(root)));
        let program = canonical(&program.context("bubblewrap is not installed")?);
        let (helper, blank) = (std::env::current_exe()?, environment.folder.path().join("blank"));
        std::fs::write(&blank, "")?;
        // In the workspace it is there already, and a mount would keep it from being rebuilt.
        mounts.add((!helper.starts_with(root)).then_some(&helper), Mount::ReadOnly);
        let bubblewrap = Self { program, helper, blank, mounts };
        let landlock = probe(bubblewrap.command(&bubblewrap.mounts, None, false)).await;
        Ok((bubblewrap, landlock.context("bubblewrap does not start")?))
    }

    async fn command_in(
        &self,
        workspace: &Arc<Workspace>,
        place: Place<'_>,
        has_network: bool,
        writable: &[PathBuf],
    ) -> Result<Command> {
        let protect = |mounts: Mounts, root: &Path| {
            let (workspace, root) = (Arc::clone(workspace), root.to_owned());
            spawn_blocking(move || mounts.protecting(&workspace, &root))
        };
        let root = &*workspace.repository.root;
        let mut mounts = protect(self.mounts.clone(), root).await?;
        mounts.add(place.output(), Mount::Writable);
        mounts.add(writable, Mount::Writable);
        Ok(match place {
            Place::Disk => self.command(&mounts, None, has_network),
            Place::Overlay { overlay, .. } => {
                self.command(&mounts.unpinned(), Some((overlay, root)), has_network)
            }
            Place::Copy { code, .. } => {
                let mut mounts = mounts.unpinned();
                mounts.add([root], Mount::ReadOnly);
                mounts.add([code], Mount::Writable);
                self.command(&protect(mounts, code).await?, None, has_network)
            }
        })
    }

    fn command(
        &self,
        mounts: &Mounts,
        overlay: Option<(&Overlay, &Path)>,
        has_network: bool,
    ) -> Command {
        let mut command = bare(&self.program);
        // With the watcher as the first process, all the others end when it does.
        command.args(["--unshare-all", "--as-pid-1", "--new-session", "--cap-drop", "ALL"]);
        command.args(has_network.then_some("--share-net"));
        command
            .args(["--proc", "/proc", "--dev", "/dev"])
            .args(mounts.arguments(&self.blank, overlay));
        command.arg("--").arg(&self.helper);
        command
    }
}

/// A command with no environment, since what it starts may be able to read it.
fn bare(program: impl AsRef<Path>) -> Command {
    let mut command = process::command(program.as_ref(), Path::new("/"));
    if cfg!(unix) {
        command.env_clear();
    }
    command
}

async fn probe(mut command: Command) -> Result<Option<u32>> {
    command.arg(helper::PROBE);
    let output = process::output(command, b"", TRIAL_LIMIT).await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(Some(String::from_utf8(output.stdout)?.parse()?).filter(|version| *version > 0))
}

fn expand(written: &String) -> Result<PathBuf> {
    let in_home = written.strip_prefix("~/").zip(std::env::home_dir());
    let path = in_home.map_or_else(|| written.into(), |(rest, home)| home.join(rest));
    ensure!(path.is_absolute(), "mend `exec.readable`: `{written}` must start with / or ~/");
    Ok(path)
}
